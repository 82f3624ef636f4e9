"""Shows which operators a Python function calls, with their arguments in the schema's order."""

from contextlib import contextmanager

from torch.utils._python_dispatch import TorchDispatchMode


@contextmanager
def recorded_calls():
    calls = []

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **(kwargs or {}))
            if operator.namespace == "bevops":
                calls.append((operator, args, result))
            return result

    with Record():
        yield calls
