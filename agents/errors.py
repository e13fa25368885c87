"""Whose fault an error is, and how to say it in one line."""

import sysconfig
import traceback
from pathlib import Path

import hiddenrule_env

_NOT_THE_USERS = (
    Path(__file__).parent,
    Path(hiddenrule_env.__file__).parent,
    Path(sysconfig.get_path("stdlib")),
)


def in_users_code(error: BaseException | None) -> str:
    """The last place in the user's own code that an error or its cause passed, or ""."""
    if error is None:
        return ""
    places = [
        f"{path.name}, line {frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if (path := Path(frame.filename)).is_file()
        and not any(map(path.is_relative_to, _NOT_THE_USERS))
        and not {"site-packages", "dist-packages"} & set(path.parts)
    ]
    return in_users_code(error.__cause__) or "".join(places[-1:])


def one_line(error: BaseException) -> str:
    message, place = " ".join(str(error).split()), in_users_code(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    return f"{message} ({place})" if place else message
