"""What the demo raises."""


class SweepError(ValueError):
    """A file is not a sweep; the message says why."""
