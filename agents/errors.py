"""An error in one line."""

import sysconfig
import traceback
from pathlib import Path

import hiddenrule_env

_NOT_THE_USERS = (
    Path(__file__).parent,
    Path(hiddenrule_env.__file__).parent,
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)


def one_line(error: BaseException) -> str:
    """The message, with the last place in the user's own code that the error passed."""
    frames = traceback.extract_tb(error.__traceback__)
    if error.__cause__:
        frames += traceback.extract_tb(error.__cause__.__traceback__)
    places = [
        f" ({path.name}, line {frame.lineno})"
        for frame in frames
        if (path := Path(frame.filename)).is_file()
        and not any(map(path.is_relative_to, _NOT_THE_USERS))
    ]
    return " ".join(str(error).split()) + "".join(places[-1:])
