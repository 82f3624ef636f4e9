"""A call of each public function, backward ones included, made from the operators' cases."""

from dataclasses import dataclass
from inspect import signature

import bevops
import torch

from tests.support.arrays import as_tuple
from tests.support.operator_cases import CASES, CaseWithOracle


@dataclass(frozen=True)
class PublicCall:
    name: str
    case: CaseWithOracle

    @property
    def function(self):
        return getattr(bevops, self.name)

    @property
    def fixed_size(self):
        return self.case.fixed_size or self.name != self.case.name

    def arguments(self, device, n=5):
        """By name. The arrays are tensors."""
        inputs = self.case.inputs(device, n)
        given = dict(zip(self.case.input_names(len(inputs)), inputs, strict=True))
        given |= self.case.options
        if self.name != self.case.name:
            result = as_tuple(self.case(*inputs))[0]
            if self.case.name == "voxel_reduce":
                given["inverse"] = bevops.voxel_reduce(*inputs, return_inverse=True)[2]
            given |= {"grad": torch.rand_like(result.float()).to(result.dtype), "output": result}
        taken = signature(self.function).parameters
        return {key: value for key, value in given.items() if key in taken}


def converted(values, convert):
    """A dict, or a tuple of results, with each tensor converted."""
    if isinstance(values, dict):
        return dict(zip(values, converted(values.values(), convert), strict=True))
    return tuple(convert(each) if isinstance(each, torch.Tensor) else each for each in values)


CALLS = {label: PublicCall(case.name, case) for label, case in CASES.items()} | {
    f"{label} backward": PublicCall(f"{case.name}_backward", case)
    for label, case in CASES.items()
    if case.differentiable and hasattr(bevops, f"{case.name}_backward")
}
