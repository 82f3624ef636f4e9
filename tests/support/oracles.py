"""The operators by other means: Shapely, brute force and PyTorch. They take CPU tensors."""

from tests.support.discovery import modules_named

for _module in modules_named("oracle"):
    globals().update({name: value for name, value in vars(_module).items() if name[0] != "_"})
