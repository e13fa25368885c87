"""`hiddenrule fit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .fit_output import print_fits, print_frame, print_notes
from .options import Json, Overwrite, rule_set
from .output import console, print_json, progress_share
from .reading import Column, File, Recode, Sheet, reading

if TYPE_CHECKING:
    from ..fitting.results import Total


def _on_table(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel="Choice rules, on a table of values", **more)


def _on_log(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Agents, on a trial log", **more)


Starts = Annotated[
    int | None,
    Option(help="From how many points each fit of an agent climbs.", show_default="5 or more"),
]


def fit(
    file: File,
    more: Annotated[list[str] | None, Argument(hidden=True)] = None,  # as in `--agent A B`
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
        _on_log("An agent spec; repeat for more. Parameters that are given are fixed."),
    ] = None,
    pooled: Annotated[bool, _on_log("One set of parameters for everyone.", "--pooled")] = False,
    rules: Annotated[
        str | None, _on_log("What labels the points: standard, rotations or module:NAME.")
    ] = None,
    feedback: Annotated[
        str | None,
        _on_log("What subjects were told, if not as the log says.", metavar="none|reward|label"),
    ] = None,
    actions: Annotated[
        str | None, _on_log("All possible actions, if no rule gives some.", metavar="A,B,...")
    ] = None,
    starts: Starts = None,
    column: Column = None,
    recode: Recode = None,
    sheet: Sheet = None,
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
    if more and not (rule or agent):
        raise ValueError(f"fit takes one file, and {more[0]!r} follows no --rule or --agent")
    for_log = {"pooled": pooled, "rules": rules, "feedback": feedback, "actions": actions}
    for_table = {"rule": rule, "by": by, "discount": discount, "count-from": count_from is not None}
    for name, given in (for_log if formula else for_table).items():
        if given:
            raise ValueError(f"--{name} goes with {'--agent' if formula else '--formula'}")
    _check_outputs(file, [path for path in (out, trials) if path], overwrite)

    keywords = reading(column, recode, sheet)
    if formula:
        keywords |= {"discount": discount, "by": by, "count_from": count_from}
        models = _fit_rules(file, formula, [*(rule or ["softmax"]), *(more or [])], keywords)
    else:
        keywords |= {"feedback": feedback, "actions": actions and actions.split(",")}
        keywords["rules"] = rule_set(rules)
        models = _fit_agents(file, [*(agent or []), *(more or [])], pooled, starts, keywords)
    _print(models, json)
    _write(models, out, trials, overwrite)


def _check_outputs(file: Path, outputs: list[Path], overwrite: bool) -> None:
    from ..tables import check_writable

    if len({path.resolve() for path in (file, *outputs)}) <= len(outputs):
        raise ValueError("the data, --out and --trials must be different files")
    for path in outputs:
        check_writable(path, overwrite=overwrite)


def _fit_rules(
    file: Path, formula: str, names: list[str], keywords: dict[str, Any]
) -> "Sequence[Total]":
    from ..fitting.choice_tables.choices import read_choices
    from ..fitting.choice_tables.rules import Rule

    rules = list(map(Rule, names))
    choices = read_choices(formula, file, **keywords)
    return [rule.fit_each(choices) for rule in rules]


def _fit_agents(
    file: Path,
    specs: list[str],
    pooled: bool,
    starts: int | None,
    keywords: dict[str, Any],
) -> "Sequence[Total]":
    from ..fitting import fit_agent, read_log
    from ..fitting.agents.model import Model

    for spec in specs:
        Model.of(spec)  # a mistake in the last one should not wait for the others' fits
    log = read_log(file, **keywords)
    fits = []
    with progress_share("fitting") as progress:
        for spec in specs:
            fits.append(fit_agent(spec, log, pooled=pooled, starts=starts, held_out=len(specs) > 1))
            progress(len(fits) / len(specs))
    return fits


def _print(models: "Sequence[Total]", json: bool) -> None:
    from ..fitting import compare

    print_notes(dict.fromkeys(note for model in models for note in model.notes), stderr=json)
    if json:
        print_json(row for model in models for row in model.rows())
        return
    for model in models:
        print_fits(model)
    if len(models) > 1:
        table = compare(*models).sort_values("bic", kind="stable")
        table["best_for"] = table["best_for"].map("{:.4g}".format)
        hidden = ["nobs", "aic_weight"] if models[0].by else ["nobs", "aic_weight", "best_for"]
        print_frame(table.drop(columns=hidden), "Comparison, best first")


def _write(
    models: "Sequence[Total]", out: Path | None, trials: Path | None, overwrite: bool
) -> None:
    import pandas as pd

    from ..fitting.results import flat_table
    from ..tables import write_table

    if out:
        rows = (row for model in models for row in model.rows())
        write_table(flat_table(rows), out, overwrite=overwrite)
        console(stderr=True).print(f"Wrote the estimates to {out}")
    if trials:
        tables = [model.trials() for model in models]
        write_table(pd.concat(tables), trials, overwrite=overwrite)
        console(stderr=True).print(f"Wrote the trials to {trials}")
