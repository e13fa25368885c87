"""The one table reader and writer: text files and spreadsheets, as people save them."""

from .cells import code_of
from .columns import identities, listed, numbers, refuse_rows, refuse_slips, row_name
from .loading import MissingColumn, Source, Table, load, table_files
from .reading import read_table
from .writing import check_writable, write_table

__all__ = [
    "MissingColumn",
    "Source",
    "Table",
    "check_writable",
    "code_of",
    "identities",
    "listed",
    "load",
    "numbers",
    "read_table",
    "refuse_rows",
    "refuse_slips",
    "row_name",
    "table_files",
    "write_table",
]
