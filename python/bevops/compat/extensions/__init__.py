"""The extension modules that model repositories compile for themselves.

`table.py` lists them. Each client's file holds a dictionary of functions for each of its modules,
or a function from the name of a Python module to its members.
docs/guide/extensions.md lists the differences.
"""
