"""Good arguments for each operator, and changes to them that it must refuse."""

from tests.support.discovery import joined_table

GOOD, VALUE_ERRORS, TYPE_ERRORS, TOO_LARGE = (
    joined_table("bad_inputs", table)
    for table in ("GOOD", "VALUE_ERRORS", "TYPE_ERRORS", "TOO_LARGE")
)
