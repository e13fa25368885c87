"""A profile's curves, and those of the built-in memories that ship with the package."""

import json
from collections.abc import Iterable
from pathlib import Path

from .cells import Json
from .results import Results
from .suites import MEMORY_SUITE, YARDSTICKS

REFERENCE = Path(__file__).with_name("reference.json")
_NOT_BEGUN = 0.05  # a score below which a network has yet to leave its first plateau
Curves = dict[str, dict[str, list[Json]]]  # by agent and task, the row of each seed


def is_profile(results: Results) -> bool:
    tasks = results.plan["tasks"].items()
    return all(name in MEMORY_SUITE and MEMORY_SUITE[name].settings() == s for name, s in tasks)


def curves(seed_rows: Iterable[Json]) -> Curves:
    grouped: Curves = {}
    for row in seed_rows:
        if row["score"] is not None:
            grouped.setdefault(row["agent"], {}).setdefault(row["task"], []).append(row)
    return grouped


def is_unfinished(row: Json) -> bool:
    """Whether a seed's score may show slow learning, and not the limit of its memory."""
    was_trained = row["parameters"] is not None
    return bool(row["still_improving"]) or (was_trained and row["score"] < _NOT_BEGUN)


def recipes(results: Results) -> dict[str, list[Json]]:
    """By task, each recipe and budget by which the run trained."""
    found: dict[str, list[Json]] = {}
    for agent in results.plan["agents"]:
        for task in agent["cells"]:
            for cell in results.cells_of(agent["name"], task):
                if "training" in cell and cell["training"]["recipe"] not in found.get(task, []):
                    found.setdefault(task, []).append(cell["training"]["recipe"])
    return json.loads(json.dumps(found))  # as they are stored: tuples become lists


def reference() -> Json:
    return json.loads(REFERENCE.read_bytes())


def comparable(results: Results) -> Curves:
    """The shipped curves of the memories that the run lacks, if it trained just as they did."""
    own = recipes(results)
    if not own:
        return {}
    shipped = reference()
    if any(shipped["recipes"].get(task, recipe) != recipe for task, recipe in own.items()):
        return {}
    ran = {agent["name"] for agent in results.plan["agents"]} | set(YARDSTICKS)
    return curves(row for row in shipped["rows"] if row["agent"] not in ran and row["task"] in own)
