"""Good arguments for each operator, and changes to them that it must refuse."""

from tests.support.discovery import modules_named


def _joined(table):
    modules = modules_named("bad_inputs")
    return {name: rows for each in modules for name, rows in getattr(each, table, {}).items()}


GOOD, VALUE_ERRORS, TYPE_ERRORS, TOO_LARGE = map(
    _joined, ("GOOD", "VALUE_ERRORS", "TYPE_ERRORS", "TOO_LARGE")
)
