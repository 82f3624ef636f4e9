"""bevops under other libraries' names and conventions."""

from bevops.compat._switch import install

__all__ = ["install"]
