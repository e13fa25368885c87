"""A results folder. docs/benchmark.md describes its files."""

import json
from contextlib import suppress
from pathlib import Path

from ..files import atomically, check_free, to_json
from .cells import Json
from .plan import FORMAT
from .results import Results

# Runs that differ in any of these may not share a folder.
_MUST_MATCH = ("episodes", "seed", "feedback", "tasks")
_OUTPUTS = ("results.json", "results.csv", "report.html", "leaderboard.png")


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._plan_file = self.path / "settings.json"

    def open(self, plan: Json, *, overwrite: bool) -> dict[str, Json]:
        """Makes this the folder of a run, and gives the cells of it that are already finished."""
        finished: dict[str, Json] = {}
        if overwrite:
            outputs = [self.path / name for name in _OUTPUTS]
            theirs = [file.name for file in (self._plan_file, *outputs) if file.exists()]
            if theirs and not (self.path / "cells").is_dir():
                raise ValueError(f"{self.path} is not a results folder, so its {theirs[0]} stays")
            for file in (*outputs, *self.path.glob(f"cells/{'[0-9a-f]' * 20}.json")):
                file.unlink(missing_ok=True)
        elif self._plan_file.exists():
            earlier, finished = self.read()
            if difference := _difference(earlier, plan, finished):
                raise ValueError(
                    f"{self.path} holds a run with other settings: {difference}. "
                    "Choose another folder, or pass --overwrite to start it afresh"
                )
        else:
            check_free(self.path)
        self._write(self._plan_file, json.dumps(plan, indent=1))
        (self.path / "cells").mkdir(exist_ok=True)
        return finished

    def read(self) -> tuple[Json, dict[str, Json]]:
        """The plan, and the cells that are finished. A damaged cell counts as unfinished."""
        try:
            plan = json.loads(self._plan_file.read_bytes())
            version = plan["format"]
            keys = _owners(plan) if version == FORMAT else {}
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{self.path} is not a results folder, or its settings.json is damaged ({error!r})"
            ) from None
        if version != FORMAT:
            raise ValueError(f"{self.path} has format {version}; this release reads {FORMAT}")
        cells = {}
        for key in keys:
            with suppress(FileNotFoundError, ValueError, TypeError):
                cell = json.loads(self._cell_file(key).read_bytes())
                if "correct" in cell or "optimum" in cell:
                    cells[key] = cell
        return plan, cells

    def save_cell(self, key: str, cell: Json) -> None:
        self._write(self._cell_file(key), json.dumps(cell, separators=(",", ":")))

    def save_results(self, results: Results) -> None:
        from ..tables import write_table
        from .report import leaderboard, render

        data, table, page, picture = (self.path / name for name in _OUTPUTS)
        whole = {**results.settings, "rows": results.rows, "switch_curves": results.switch_curves}
        self._write(data, to_json(whole))
        write_table(results.frame(), table, overwrite=True)
        self._write(page, render(results))
        with atomically(picture, overwrite=True) as file:
            leaderboard(results).savefig(file, dpi=150)

    def _cell_file(self, key: str) -> Path:
        return self.path / "cells" / f"{key}.json"

    @staticmethod
    def _write(path: Path, text: str) -> None:
        with atomically(path, overwrite=True) as file:
            file.write_text(text, encoding="utf-8")


def load_results(path: str | Path) -> Results:
    """The results in a folder that `benchmark(out=...)` wrote, finished or not."""
    return Results(*Folder(path).read())


def _owners(plan: Json) -> dict[str, str]:
    """What each cell of a plan belongs to, in words."""
    owners: dict[str, str] = {}
    for task, references in plan["references"].items():
        owners |= dict.fromkeys(references.values(), f"the task {task!r}")
    for agent in plan["agents"]:
        for keys in agent["cells"].values():
            owners |= dict.fromkeys(keys, f"the agent {agent['name']!r}")
    return owners


def _difference(earlier: Json, plan: Json, finished: dict[str, Json]) -> str | None:
    for name in _MUST_MATCH:
        if earlier[name] != plan[name]:
            return f"its {name} setting is {earlier[name]}, not {plan[name]}"
    for package in ("hiddenrule", "numpy"):
        if (version := earlier["versions"].get(package)) != plan["versions"].get(package):
            return f"it was made with {package} {version}"
    wanted = _owners(plan)
    for key, owner in _owners(earlier).items():
        if key in finished and key not in wanted:
            return f"it has results for {owner}, which this run lacks or has in another form"
    return None
