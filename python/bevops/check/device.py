"""What the check asks of a device."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from bevops.check.results import Result
from bevops.check.sample import Sample

Way: TypeAlias = Callable[[Sample], list[Result]]


class UnusableDeviceError(Exception):
    """Says why nothing can be checked."""


class DifferenceError(Exception):
    """A way of running found a fault by itself, and the device is unharmed."""


class Device(Protocol):
    def describe(self) -> dict[str, str]:
        """Lines for a bug report."""

    def expected(self, sample: Sample) -> list[Result]: ...

    def ways(self, sample: Sample) -> dict[str, Way]:
        """The ways to run a sample, each of which must give what is expected."""
