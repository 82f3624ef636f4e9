"""The operators' derivatives. Each is made of bevops's own operators, so it has derivatives too.

An operator with a backward operator needs nothing here. Further formulas are in a module of the
operator's name.
"""

from importlib import import_module
from pkgutil import iter_modules

from bevops.schemas import operators
from bevops.torch.dispatch import TRANSFORMABLE
from bevops.torch.gradients import defaults

for _module in iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)
for _name in operators():
    if _name not in TRANSFORMABLE:
        defaults.register(_name)
