"""Runs `hiddenrule` in this process, as a shell would see it."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from hiddenrule_agents.cli import main


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def hiddenrule(*arguments, typed=""):
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["hiddenrule", *map(str, arguments)]),
        patch.object(sys, "stdin", io.StringIO(typed)),
        patch.object(sys, "path", list(sys.path)),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
    return Finished(code, out.getvalue(), err.getvalue())
