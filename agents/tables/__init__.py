"""The one table reader and writer: CSV, TSV and xlsx, as people save them."""

from .columns import Recoding, code_of, numbers, refuse_rows, select
from .reading import Source, as_table, read_table
from .writing import check_writable, write_table

__all__ = [
    "Recoding",
    "Source",
    "as_table",
    "check_writable",
    "code_of",
    "numbers",
    "read_table",
    "refuse_rows",
    "select",
    "write_table",
]
