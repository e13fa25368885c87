"""A results folder. docs/benchmark.md describes its files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..files import atomically, check_free, contents, to_json
from .cells import Json
from .intervals import bin_edges
from .plan import FORMAT
from .results import Results, measures_of

_MUST_MATCH = ("episodes", "seed", "feedback")  # or two runs may not share a folder
_PLAN_FIELDS = (*_MUST_MATCH, "tasks", "agents", "references", "versions", "versus")
_FIGURES = ("leaderboard", "profile", "heads", "switches", "sweep-*")
_OUTPUTS = (
    *("results.json", "results.csv", "seeds.csv", "report.html"),
    *(f"{figure}.{kind}" for figure in _FIGURES for kind in ("pdf", "png")),
)
_LOCK = ".lock"


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._plan_file = self.path / "settings.json"

    @contextmanager
    def open(self, plan: Json, overwrite: bool, reuse: bool) -> Iterator[dict[str, Json]]:
        """Holds the folder for a run, and gives the cells of it that need not run again."""
        from filelock import FileLock, Timeout

        self._check_is_ours(overwrite)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise ValueError(f"another run is using {self.path}; wait, or choose another") from None
        with lock:
            if overwrite:
                stale = self._files(f"cells/{'[0-9a-f]' * 20}.json", *_OUTPUTS)
            else:
                if self._plan_file.exists() and (other := _difference(self.read(), plan)):
                    raise ValueError(
                        f"{self.path} holds a run with other settings: {other}. "
                        "Choose another folder, or pass --overwrite to start it afresh"
                    )
                stale = [] if reuse else list(map(self._cell_file, plan["uncertain"]))
            for file in stale:  # they go first, so that none is left to be mixed with new ones
                file.unlink(missing_ok=True)
            (self.path / "cells").mkdir(exist_ok=True)
            self._write(self._plan_file, json.dumps(plan, indent=1))
            yield self._finished(plan)

    def read(self) -> Results:
        try:
            plan = json.loads(self._plan_file.read_bytes())
            if plan["format"] == FORMAT:
                if missing := set(_PLAN_FIELDS) - set(plan):
                    raise KeyError(*missing)
                return Results(plan, self._finished(plan))
        except FileNotFoundError:
            raise ValueError(f"{self.path} is not a results folder: no settings.json") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(
                f"{self._plan_file} is damaged ({error!r}). Delete it, and the command that made "
                "the folder resumes from the finished cells"
            ) from None
        raise ValueError(f"{self.path} has format {plan['format']}; this release reads {FORMAT}")

    def save_cell(self, key: str, cell: Json) -> None:
        self._write(self._cell_file(key), json.dumps(cell, separators=(",", ":")))

    def save_results(self, results: Results) -> None:
        import pandas as pd

        from ..tables import write_table
        from .report import write_report

        whole = {**results.settings, "rows": results.rows, "switch_curves": results.switch_curves}
        self._write(self.path / "results.json", to_json(whole))
        write_table(results.frame(), self.path / "results.csv", overwrite=True)
        write_table(pd.DataFrame(results.seed_rows), self.path / "seeds.csv", overwrite=True)
        self._write(self.path / "report.html", write_report(results, self.path))

    def _check_is_ours(self, overwrite: bool) -> None:
        if not self.path.is_dir():
            check_free(self.path)
        elif not (self.path / "cells").is_dir():
            if theirs := self._files("settings.json", *_OUTPUTS):
                raise ValueError(
                    f"{self.path} already exists and is not a results folder, so its "
                    f"{theirs[0].name} stays; choose another name"
                )
            if any(Path(file).name != _LOCK for file in contents(self.path)):
                check_free(self.path, overwrite=overwrite)

    def _finished(self, plan: Json) -> dict[str, Json]:
        """A damaged cell counts as unfinished."""
        cells, ceilings = {}, {each["ceilings"] for each in plan["references"].values()}
        for key in _owners(plan):
            with suppress(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
                cell = json.loads(self._cell_file(key).read_bytes())
                if _is_whole(cell, plan, key in ceilings):
                    cells[key] = cell
        return cells

    def _files(self, *patterns: str) -> list[Path]:
        return [file for pattern in patterns for file in self.path.glob(pattern)]

    def _cell_file(self, key: str) -> Path:
        return self.path / "cells" / f"{key}.json"

    @staticmethod
    def _write(path: Path, text: str) -> None:
        with atomically(path, overwrite=True) as file:
            file.write_text(text, encoding="utf-8")


def load_results(path: str | Path) -> Results:
    """The results in a folder that `benchmark(out=...)` wrote, finished or not."""
    results = Folder(path).read()
    if "swept_tasks" not in results.plan:
        # Version 0.1 had other intervals, and its folders keep the ones that they were saved with.
        with suppress(OSError, ValueError, KeyError):
            saved = json.loads(Path(path, "results.json").read_bytes())["rows"]
            stored = {_signature(row): row for row in saved}
            for row in results.rows:
                row |= stored.get(_signature(row), {})
    return results


def _signature(row: Json) -> tuple[str, str, float]:
    return row["task"], row["agent"], round(row["accuracy"] or 0, 10)


def _owners(plan: Json) -> dict[str, str]:
    """What each cell of a plan belongs to, in words."""
    owners: dict[str, str] = {}
    for task, references in plan["references"].items():
        owners |= dict.fromkeys(references.values(), f"one of its tasks, {task!r}")
    for agent in plan["agents"]:
        for keys in agent["cells"].values():
            owners |= dict.fromkeys(keys, f"the agent {agent['name']!r}")
    return owners


def _is_whole(cell: Json, plan: Json, is_ceilings: bool) -> bool:
    """For a cell that is not, this may raise an error instead."""
    if is_ceilings:
        low, high, _ = cell["optimum"]
        return 0 <= cell["no_feedback"] <= 1 and low <= high and cell["can_gain"] in (False, True)
    measures_of(cell).summary()
    bins = len(bin_edges(plan["episodes"])) - 1
    shaped = np.array(cell["correct"], int).shape == (bins,) and len(cell["interval"]) == 2
    return shaped and 0 <= cell["accuracy"] <= 1


def _difference(earlier: Results, plan: Json) -> str | None:
    for name in _MUST_MATCH:
        if earlier.plan[name] != plan[name]:
            return f"its {name} setting is {earlier.plan[name]}, not {plan[name]}"
    for package in ("hiddenrule", "numpy"):
        if (version := earlier.plan["versions"].get(package)) != plan["versions"].get(package):
            return f"it was made with {package} {version}"
    wanted = _owners(plan)
    for key, owner in _owners(earlier.plan).items():
        if key in earlier.cells and key not in wanted:
            return f"it has results for {owner}, which this run lacks or has in another form"
    return None
