"""Calls that reach every operator and kernel. `bevops check` and the shared tests run them all."""

from bevops.check.cases import boxes, features, points

CASES = boxes.CASES | features.CASES | points.CASES
