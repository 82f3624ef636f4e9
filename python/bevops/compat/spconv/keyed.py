"""spconv's rules for `indice_key`, which its convolutions and pools share."""

from typing import Any

import torch
from torch import Tensor

from bevops.compat.spconv.core import ConvAlgo, SparseConvTensor
from bevops.compat.spconv.grid import Table
from bevops.compat.spconv.layer import Layer
from bevops.compat.spconv.modules import SparseModule

_MOST_ROWS = "max_num_voxels_during_training"


def _allow_no_count(state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
    state_dict.setdefault(prefix + _MOST_ROWS, torch.zeros(1, dtype=torch.int32))


class KeyedLayer(Layer, SparseModule):
    """A table is found by its key alone, because models change `indices` in place."""

    def _set_key(self, indice_key: str | None, algo: ConvAlgo | None, counts_rows: bool) -> None:
        self.indice_key = indice_key
        self.algo = algo or ConvAlgo.Native
        self.record_voxel_count = counts_rows
        if counts_rows:
            self.register_buffer(_MOST_ROWS, torch.zeros(1, dtype=torch.int32))
            self._register_load_state_dict_pre_hook(_allow_no_count)

    def get_max_num_voxels(self) -> Tensor | None:
        """The most rows of any output so far, with `record_voxel_count`."""
        return self._buffers.get(_MOST_ROWS)

    def _table(self, input: SparseConvTensor) -> Table:
        """Only submanifold layers share a table."""
        table = input.find_indice_pair(self.indice_key)
        if table is None:
            return self._new_table(input)
        if not (self.subm and table.is_subm):
            expected = "indice_key must be new, or shared by submanifold layers only"
            raise self._refusal(expected, repr(self.indice_key))
        self._require_same("dilation", table.dilation, self.dilation)
        self._require_fit(input, table)
        return table

    def _require_fit(self, input: SparseConvTensor, table: Table) -> None:
        """This layer's input is on the output side of a table that another layer made."""
        self._require_same("kernel_size", table.ksize, self.kernel_size)
        self._require_same("spatial_shape", table.out_spatial_shape, list(input.spatial_shape))
        self._require_rows(input, table.out_indices, "its indice_key")

    def _require_same(self, name: str, expected: list[int], got: list[int]) -> None:
        if expected != got:
            raise self._refusal(f"{name} must be {expected}, as its indice_key has it", got)

    def _output(self, input: SparseConvTensor, table: Table, features: Tensor) -> SparseConvTensor:
        """Each output has its own dictionary, so two branches may use one key."""
        tables = dict(input.indice_dict)
        if self.indice_key is not None:
            tables[self.indice_key] = table
        if (most_rows := self.get_max_num_voxels()) is not None:
            most_rows.clamp_(min=features.shape[0])
        return input.at_sites(features, table.out_indices, table.out_spatial_shape, tables)
