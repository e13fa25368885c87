"""`hiddenrule fit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .options import Json, Overwrite
from .output import check_outputs, print_json, print_notes, progress_share, say
from .reading import LOG_ONLY, Files, reading_options

if TYPE_CHECKING:
    from ..fitting.results import Total


def _on_table(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel="Choice rules, on a table of values", **more)


def _on_log(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Agents, on a trial log", **more)


Starts = Annotated[
    int | None,
    _on_log("From how many points each person's search climbs.", show_default="5 or more"),
]


@reading_options
def fit(
    files: Files,
    reading: dict[str, Any],
    formula: Annotated[str | None, _on_table("As in 'choice ~ left | right'.")] = None,
    rule: Annotated[
        list[str] | None,
        _on_table(
            "softmax (the default), epsilon_greedy, epsilon, argmax, luce or module:Class; "
            "repeat for more. Fix a parameter as in softmax:tau=1."
        ),
    ] = None,
    by: Annotated[str | None, _on_table("Fit each value of this column on its own.")] = None,
    discount: Annotated[int, _on_table("Leave out each subject's first trials.")] = 0,
    count_from: Annotated[
        int | None, _on_table("The position of the first option.", metavar="0|1")
    ] = None,
    agent: Annotated[
        list[str] | None,
        _on_log(
            "An agent spec; repeat for more. alpha=0.3 fixes a parameter, alpha=0.1..0.9 bounds "
            "it, and decay=free adds an optional one."
        ),
    ] = None,
    hierarchical: Annotated[
        bool, _on_log("Fit the people together, as a population.", "--hierarchical")
    ] = False,
    group: Annotated[
        str | None, _on_log("Fit hierarchically, with means for each group.", metavar="COLUMN")
    ] = None,
    pooled: Annotated[bool, _on_log("One set of parameters for everyone.", "--pooled")] = False,
    starts: Starts = None,
    report: Annotated[
        Path | None, _on_log("Write a page of estimates, comparisons and checks.", metavar="DIR")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the estimates: .csv, .tsv or .xlsx.")] = None,
    trials: Annotated[
        Path | None, Option(help="Write each trial's values and probabilities.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Fit choice rules to a table of values, or agents to a trial log."""
    if bool(formula) == bool(agent):
        raise ValueError("give either --formula, for a table of values, or --agent, for a log")
    how = {"hierarchical": hierarchical, "group": group, "pooled": pooled, "starts": starts}
    for_log = how | {"report": report} | {name: reading.get(name) for name in LOG_ONLY}
    for_table = {"rule": rule, "by": by, "discount": discount, "count_from": count_from is not None}
    for name, given in (for_log if formula else for_table).items():
        if given:
            needs = "--agent" if formula else "--formula"
            raise ValueError(f"--{name.replace('_', '-')} goes with {needs}")
    files, names = files_and_models(files, rule or agent or [])
    check_outputs(tables=[out, trials], folders=[report], inputs=files, overwrite=overwrite)

    if formula:
        reading |= {"discount": discount, "by": by, "count_from": count_from}
        models = _fit_tables(files, formula, names or ["softmax"], reading)
    else:
        models = _fit_agents(files, names, how, reading)
    written = _write(models, out, trials, report, overwrite)
    from .fit_output import json_rows, print_fits  # pandas is slow to load

    print_notes(dict.fromkeys(note for model in models for note in model.notes), stderr=json)
    if json:
        print_json(row for model in models for row in json_rows(model))
    else:
        print_fits(models, saved=bool(out))
    for what, path in written.items():
        say(f"Wrote the {what} to {path}", stderr=True)


def files_and_models(
    words: list[Path], named: list[str], at_least: int = 1
) -> tuple[list[Path], list[str]]:
    """In `fit a.csv b.csv --agent delta wsls`, the parser hands over `wsls` with the files."""
    from ..learners import LEARNERS

    def is_data(path: Path) -> bool:
        if path.is_dir():
            return str(path) not in LEARNERS and not (path / "agent.json").exists()
        return path.exists() or (path.suffix[1:].isalpha() and ":" not in path.name)

    more = [word for word in words[at_least:] if named and not is_data(word)]
    return [word for word in words if word not in more], [*named, *map(str, more)]


def _fit_tables(
    files: list[Path], formula: str, names: list[str], reading: dict[str, Any]
) -> "Sequence[Total]":
    from ..fitting.choice_tables.choices import read_choices
    from ..fitting.choice_tables.fit import HeadModel

    heads = list(map(HeadModel, names))
    choices = read_choices(formula, files, **reading)
    return [head.fit_each(choices) for head in heads]


def _fit_agents(
    files: list[Path],
    specs: list[str],
    how: dict[str, Any],
    reading: dict[str, Any],
) -> "Sequence[Total]":
    from ..fitting import fit_agent, read_log
    from ..fitting.agents.model import Model

    names = [Model.of(spec).name for spec in specs]  # a mistake should not wait for the others
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{twice[0]} is given twice")
    log = read_log(files, group=how["group"], **reading)
    # A hierarchical fit's marginal likelihood already does the work of a held-out score.
    held_out, fits = len(specs) > 1 and not (how["hierarchical"] or how["group"]), []
    with progress_share("fitting") as progress:
        for spec in specs:
            fits.append(fit_agent(spec, log, held_out=held_out, **how))
            progress(len(fits) / len(specs))
    return fits


def _write(
    models: Sequence[Any],
    out: Path | None,
    trials: Path | None,
    report: Path | None,
    overwrite: bool,
) -> dict[str, Path]:
    import pandas as pd

    from ..fitting.results import flat_table
    from ..tables import write_table

    if out:
        rows = (row for model in models for row in model.rows())
        write_table(flat_table(rows), out, overwrite=overwrite)
    if trials:
        write_table(pd.concat([model.trials() for model in models]), trials, overwrite=overwrite)
    if report:
        from ..fitting.checks.report import write_report

        write_report(models, report, overwrite=overwrite)
    places = {"estimates": out, "trials": trials, "report": report}
    return {what: path for what, path in places.items() if path}
