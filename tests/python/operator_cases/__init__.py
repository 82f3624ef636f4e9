"""One entry for each operator. Every shared test runs on every entry."""

from operator_cases import boxes, features, points

CASES = boxes.CASES | features.CASES | points.CASES
