"""Good arguments for each operator, and changes to them that it must refuse."""

from bad_inputs import boxes, features, points

GOOD = boxes.GOOD | features.GOOD | points.GOOD
VALUE_ERRORS = boxes.VALUE_ERRORS | features.VALUE_ERRORS | points.VALUE_ERRORS
TYPE_ERRORS = boxes.TYPE_ERRORS | features.TYPE_ERRORS | points.TYPE_ERRORS
TOO_LARGE = boxes.TOO_LARGE | features.TOO_LARGE | points.TOO_LARGE
