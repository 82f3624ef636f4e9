"""mx_driving's patcher.

Its own patches move a library onto an NPU, so here they do nothing. A program's own are applied.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

_FOR_THE_NPU = (
    "batch_matmul dc ddp index mdc msda nuscenes_dataset nuscenes_metric optimizer_hooks "
    "optimizer_wrapper pseudo_sampler resnet_add_relu resnet_fp16 resnet_maxpool scatter spconv3d "
    "stream BatchMatmul DDP DeformConv DiffusersNPU ModulatedDeformConv MSDA "
    "MultiScaleDeformableAttention NuScenesDataset NuScenesMetric OptimizerHooks OptimizerWrapper "
    "PseudoSampler ResNetAddRelu ResNetFP16 ResNetMaxPool SigmoidFocalLoss SparseConv3D Stream "
    "TensorIndex TorchScatter TransformersNPU Voxelization"
)


def _idle(name: str) -> Callable[..., None]:
    def patch(module: ModuleType, options: dict[str, Any]) -> None:
        """Has nothing to do without an NPU."""

    patch.__name__ = name
    return patch


_IDLE = {name: _idle(name) for name in _FOR_THE_NPU.split()}


def numpy_type(module: ModuleType, options: dict[str, Any]) -> None:
    """Puts back the aliases that NumPy 1.24 removed."""
    for kind in (bool, float, int):
        vars(np).setdefault(kind.__name__, kind)


def patch_mmcv_version(expected_version: str) -> None:
    """Imports mmdetection and mmdetection3d while mmcv reports a version that they accept."""
    with suppress(ModuleNotFoundError):
        mmcv = vars(import_module("mmcv"))
        version, mmcv["__version__"] = mmcv["__version__"], expected_version
        try:
            import_module("mmdet")
            import_module("mmdet3d")
        finally:
            mmcv["__version__"] = version


class Patch:
    """A function of a module and a dictionary of options."""

    def __init__(
        self,
        func: Callable[..., Any],
        options: dict[str, Any] | None = None,
        priority: int = 0,
        patch_failure_warning: bool = True,
    ) -> None:
        self.func, self.name = func, func.__name__
        self.options, self.priority = options or {}, priority


class Patcher:
    """Applies its patches once, on `apply()` or on entering it. It is its own builder."""

    def __init__(self) -> None:
        self._patches: list[tuple[str, Patch]] = []
        self._disabled: set[str] = set()
        self.is_applied = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotImplementedError(
            f"mx_driving.patcher.Patcher.{name} is not covered by bevops, and needs mx_driving"
        )

    def add_module_patch(self, module_name: str, *patches: Patch) -> "Patcher":
        self._patches += [(module_name, patch) for patch in patches]
        return self

    def add(self, *items: Any, options: dict[str, Any] | None = None) -> "Patcher":
        for item in items:
            if item is numpy_type:
                self.add_module_patch("numpy", Patch(item))
            elif item not in _IDLE.values():
                raise NotImplementedError(
                    f"Patcher.add: bevops covers only mx_driving's own patches, got {item!r}. "
                    "add_module_patch takes a function."
                )
        return self

    def disable(self, *names: Any) -> "Patcher":
        self._disabled |= {getattr(name, "__name__", name) for name in names}
        return self

    disable_patches = disable

    def build(self, allow_internal_format: bool = False) -> "Patcher":
        return self

    def apply(self, allow_internal_format: bool | None = None) -> "Patcher":
        waiting, self._patches = self._patches, []
        for module_name, patch in sorted(waiting, key=lambda entry: entry[1].priority):
            if patch.name not in self._disabled and patch.func not in _IDLE.values():
                patch.func(import_module(module_name), patch.options)
        self.is_applied = True
        return self

    def __enter__(self) -> "Patcher":
        return self.apply()

    def __exit__(self, *error: object) -> None:
        """Patches stay, as they do in mx_driving."""


default_patcher_builder = Patcher().add(numpy_type)

MEMBERS = _IDLE | {
    "NumpyCompat": numpy_type,
    "Patch": Patch,
    "Patcher": Patcher,
    "PatcherBuilder": Patcher,
    "default_patcher": Patcher().add(numpy_type),
    "default_patcher_builder": default_patcher_builder,
    "ensure_mmcv_version": patch_mmcv_version,
    "numpy_type": numpy_type,
    "patch_mmcv_version": patch_mmcv_version,
}
