"""Calls `torch.ops.bevops`, whoever defined it."""

import torch


def signatures():
    every = torch._C._jit_get_all_schemas()
    return {each.name: str(each) for each in every if each.name.startswith("bevops::")}


def count_of_outputs_in_arguments(name):
    parameters = getattr(torch.ops.bevops, name).default._schema.arguments
    return sum(each.alias_info is not None for each in parameters)


def outcome(name, arguments):
    """The results, which for an `_into` form are its first arguments, or the error's message."""
    written = count_of_outputs_in_arguments(name)
    filled = [torch.full_like(tensor, 7) for tensor in arguments[:written]]
    try:
        results = getattr(torch.ops.bevops, name)(*filled, *arguments[written:])
    except (RuntimeError, TypeError, ValueError) as error:
        return str(error)
    return filled or ([results] if isinstance(results, torch.Tensor) else list(results))
