"""mmcv's deformable convolutions. Results have the offsets' type, which autocast chooses."""

import math
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.utils import _pair

import bevops
from bevops.compat._errors import own_errors
from bevops.compat._originals import or_original
from bevops.compat.mmcv.old_names import also_named
from bevops.ops._lists import PerAxis

__all__ = [
    "DeformConv2d",
    "DeformConv2dPack",
    "ModulatedDeformConv2d",
    "ModulatedDeformConv2dPack",
    "deform_conv2d",
    "modulated_deform_conv2d",
]


def _check_groups(
    input: Tensor, offset: Tensor, weight: Tensor, groups: int, deform_groups: int
) -> None:
    """The operator infers both counts from the shapes."""
    for argument, tensor in (("input", input), ("offset", offset), ("weight", weight)):
        if tensor.ndim != 4:
            raise ValueError(f"deform_conv: {argument} must have 4 axes, got {list(tensor.shape)}")
    if weight.shape[1] * groups != input.shape[1]:
        raise ValueError(
            f"deform_conv: input must have {weight.shape[1] * groups} channels, which is weight's "
            f"times groups, got {input.shape[1]}"
        )
    channels = 2 * deform_groups * weight.shape[2] * weight.shape[3]
    if offset.shape[1] != channels:
        raise ValueError(
            f"deform_conv: offset must have {channels} channels, 2 for each tap of each of "
            f"deform_groups, got {offset.shape[1]}"
        )


def _output_size(input: Tensor, weight: Tensor, *options: PerAxis) -> list[int]:
    axes = zip(input.shape[2:], weight.shape[2:], *map(_pair, options), strict=False)
    return [
        (size + 2 * padding - dilation * (taps - 1) - 1) // max(1, stride) + 1
        for size, taps, stride, padding, dilation in axes
    ]


def _read_as(size: list[int], maps: Tensor) -> Tensor:
    """mmcv reads the start of each image's memory if the maps are too large. DyHead needs that."""
    if maps.ndim != 4 or min(size) < 1 or math.prod(maps.shape[2:]) <= math.prod(size):
        return maps
    start = maps.flatten(1)[:, : maps.shape[1] * math.prod(size)]
    return start.reshape(*maps.shape[:2], *size)


@or_original()
@own_errors()
def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    deform_groups: int = 1,
    bias: bool = False,
    im2col_step: int = 32,
) -> Tensor:
    """`bevops.deform_conv2d` with no mask or bias, for any batch size."""
    if bias is not False:
        raise ValueError(f"deform_conv2d: bias must be False, got {type(bias).__name__}")
    _check_groups(input, offset, weight, groups, deform_groups)
    options = stride, padding, dilation
    return bevops.deform_conv2d(input.type_as(offset), offset, weight, None, *options).contiguous()


@or_original()
@own_errors()
def modulated_deform_conv2d(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    deform_groups: int = 1,
) -> Tensor:
    """`bevops.deform_conv2d` with a mask."""
    _check_groups(input, offset, weight, groups, deform_groups)
    options = stride, padding, dilation
    size = _output_size(input, weight, *options)
    offset, mask = _read_as(size, offset), _read_as(size, mask)
    output = bevops.deform_conv2d(input.type_as(offset), offset, weight, bias, *options, mask)
    return output.contiguous()


class _Convolution(nn.Module):
    """The settings and weight of both kinds of layer."""

    weight: nn.Parameter
    conv_offset: nn.Conv2d

    def _configure(
        self, in_channels: int, out_channels: int, *sizes: PerAxis, groups: int, deform_groups: int
    ) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{type(self).__name__}: groups must divide the {in_channels} in_channels and "
                f"{out_channels} out_channels, got {groups}"
            )
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding, self.dilation = map(_pair, sizes)
        self.groups, self.deform_groups = groups, deform_groups
        # mmcv's ConvModule copies these two from its convolution.
        self.transposed, self.output_padding = False, (0,)
        self.weight = nn.Parameter(Tensor(out_channels, in_channels // groups, *self.kernel_size))

    @property
    def _options(self) -> tuple[PerAxis, PerAxis, PerAxis, int, int]:
        return self.stride, self.padding, self.dilation, self.groups, self.deform_groups

    def _add_predictor(self, per_tap: int) -> None:
        channels = per_tap * self.deform_groups * math.prod(self.kernel_size)
        sizes = self.kernel_size, self.stride, self.padding, self.dilation
        self.conv_offset = nn.Conv2d(self.in_channels, channels, *sizes)

    def _zero_predictor(self) -> None:
        for parameter in self.conv_offset.parameters():
            nn.init.zeros_(parameter)

    def _load_from_state_dict(
        self, state_dict: Any, prefix: str, local_metadata: Any, *others: Any
    ) -> None:
        """Before version 2, a layer's predictor was its sibling `<layer>_offset`."""
        if hasattr(self, "conv_offset") and (local_metadata.get("version") or 1) < 2:
            for part in ("weight", "bias"):
                old, new = f"{prefix[:-1]}_offset.{part}", f"{prefix}conv_offset.{part}"
                if old in state_dict and new not in state_dict:
                    state_dict[new] = state_dict.pop(old)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *others)

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "groups", "deform_groups"
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"{self.in_channels}, {self.out_channels}, {settings}"


class DeformConv2d(_Convolution):
    """`deform_conv2d` as a layer."""

    @also_named(deform_groups="deformable_groups")
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        deform_groups: int = 1,
        bias: bool = False,
        im2col_step: int = 32,
    ) -> None:
        super().__init__()
        if bias:
            raise ValueError(f"{type(self).__name__}: bias must be False, got {bias}")
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        self._configure(*sizes, groups=groups, deform_groups=deform_groups)
        self.im2col_step = im2col_step
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.kaiming_uniform_(self.weight, nonlinearity="relu")

    @own_errors(input="x")
    def forward(self, x: Tensor, offset: Tensor) -> Tensor:
        return deform_conv2d(x, offset, self.weight, *self._options, False, self.im2col_step)


class DeformConv2dPack(DeformConv2d):
    """The layer `DCN`, which predicts its own offsets, starting from 0."""

    _version = 2

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._add_predictor(2)
        self.init_offset()

    def init_offset(self) -> None:
        self._zero_predictor()

    @own_errors(input="x")
    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(x, self.conv_offset(x))


class ModulatedDeformConv2d(_Convolution):
    """`modulated_deform_conv2d` as a layer."""

    bias: nn.Parameter | None

    @also_named(deform_groups="deformable_groups")
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        deform_groups: int = 1,
        bias: bool | str = True,
    ) -> None:
        super().__init__()
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        self._configure(*sizes, groups=groups, deform_groups=deform_groups)
        self.register_parameter("bias", nn.Parameter(Tensor(out_channels)) if bias else None)
        self.init_weights()

    def init_weights(self) -> None:
        # mmcv's range, whose fan-in ignores the groups.
        bound = 1 / math.sqrt(self.in_channels * math.prod(self.kernel_size))
        nn.init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    @own_errors(input="x")
    def forward(self, x: Tensor, offset: Tensor, mask: Tensor) -> Tensor:
        return modulated_deform_conv2d(x, offset, mask, self.weight, self.bias, *self._options)


class ModulatedDeformConv2dPack(ModulatedDeformConv2d):
    """The layer `DCNv2`, which predicts its own offsets and mask, starting from 0 and a half."""

    _version = 2

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._add_predictor(3)
        self.init_weights()

    def init_weights(self) -> None:
        super().init_weights()
        if hasattr(self, "conv_offset"):
            self._zero_predictor()

    @own_errors(input="x")
    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        taps = self.conv_offset.out_channels // 3
        offset, logits = self.conv_offset(x).split([2 * taps, taps], 1)
        return super().forward(x, offset, logits.sigmoid())
