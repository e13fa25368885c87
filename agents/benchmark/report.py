"""The report: one HTML page that needs no other file."""

import base64
import io
import warnings
from collections import defaultdict
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from . import figures
from .cells import Json
from .results import Results

MOST_CURVES = 9  # lines that can be told apart in one picture
MOST_RANKED = 60


def leaderboard(results: Results, task: str | None = None) -> Figure:
    """The ranking on one task, or by default over all, as a figure."""
    return figures.leaderboard(_ranked(results, task)[:MOST_RANKED])


def render(results: Results) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["svg"] = _data_url
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        settings=results.settings,
        failures=results.failures,
        overall=_ranked(results),
        leaderboard=leaderboard(results),
        measures=results.measure_names,
        grid=_grid(results),
        scores={(row["agent"], row["task"]): row["score"] for row in results.rows},
        tasks=[_task_section(results, task) for task in results.tasks],
    )


def _ranked(results: Results, task: str | None = None) -> list[Json]:
    """Without the points of sweeps, which have their own pictures."""
    return [row for row in results.ranking(task) if not row["swept_agent"]]


def _task_section(results: Results, task: str) -> Json:
    sweeps: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for row in results.ranking(task):
        if row["swept_agent"]:
            sweeps[row["swept_parameter"]][row["swept_agent"]].append(row)
    return {
        "name": task,
        "optimum": results.optimum(task),
        "rows": _ranked(results, task),
        "curves": _curves(results, task),
        "sweeps": {name: figures.sweep(name, lines) for name, lines in sweeps.items()},
    }


def _curves(results: Results, task: str) -> Figure | None:
    bayes = results.measures(None, task)
    if bayes is None or not bayes.switch_curve_n.any():
        return None
    curves = results.switch_curves[task]  # an agent that failed here has none
    shown = {name: curves.get(name, {}).get("accuracy", []) for name in _drawn(results)}
    return figures.switch_curves(shown, bayes.switch_curve)


def _drawn(results: Results) -> list[str]:
    """The same agents in the same order for every task, so that each keeps its colour."""
    measured = {name for curves in results.switch_curves.values() for name in curves}
    names = [row["agent"] for row in _ranked(results) if row["agent"] in measured]
    if len(names) <= MOST_CURVES:
        return names
    best: dict[str, str] = {}  # each learner with its best head
    for name in names:
        best.setdefault(results.agent(name)["learner"] or name, name)
    return list(best.values())[:MOST_CURVES]


def _grid(results: Results) -> Figure | None:
    rows = _ranked(results)[:MOST_RANKED]
    key = "score" if any(row["score"] is not None for row in rows) else "accuracy"
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        agent = results.agent(row["agent"])
        if agent["learner"] and row[key] is not None:
            values[agent["learner"]][agent["head"]] = row[key]
    several_heads = len({head for row in values.values() for head in row}) > 1
    return figures.learner_by_head(values, key) if several_heads else None


def _data_url(figure: Figure) -> str:
    """Inside an <img>, an SVG can run no script. The browser draws its text, in any alphabet."""
    file = io.BytesIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": "hiddenrule"}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
