"""Saving a check's tables, figures and page."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...figures import drawn
from ...files import atomically, check_free
from ...tables import write_table


def save(
    folder: str | Path,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Figure],
    page: str | None = None,
    *,
    overwrite: bool,
) -> None:
    """No file is moved into place until all are written. Other files there are left alone."""
    check_free(folder, overwrite=overwrite)
    with ExitStack() as files:

        def scratch(name: str) -> Path:
            return files.enter_context(atomically(Path(folder, name), overwrite=overwrite))

        for name, table in tables.items():
            write_table(table, scratch(f"{name}.csv"))
        for name, figure in figures.items():
            for kind in ("pdf", "png"):
                scratch(f"{name}.{kind}").write_bytes(drawn(figure, kind))
        if page is not None:
            scratch("report.html").write_text(page, "utf-8")
