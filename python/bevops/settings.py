"""The threads and instructions that CPU calls use."""

from bevops import _native


def get_num_threads() -> int:
    """Says how many threads a call with NumPy arrays may use.

    Returns:
        The number from `set_num_threads`. At first it is that of the CPUs open to the process.

    Example:
        >>> bevops.get_num_threads() >= 1
        True
    """
    return _native.get_num_threads()


def set_num_threads(threads: int, /) -> None:
    """Sets how many threads a call with NumPy arrays may use.

    Calls with tensors follow `torch.set_num_threads` instead. No result depends on the number.

    Args:
        threads: At least 1.

    Example:
        >>> before = bevops.get_num_threads()
        >>> bevops.set_num_threads(1)
        >>> bevops.get_num_threads()
        1
        >>> bevops.set_num_threads(before)
    """
    _native.set_num_threads(threads)


def vector_targets() -> list[str]:
    """Lists the SIMD instruction sets that this build can use on this CPU.

    Returns:
        Their names, best first, such as "AVX3" (AVX-512), "AVX2" and "SSE4".

    Example:
        >>> bevops.vector_target() in bevops.vector_targets()
        True
    """
    return _native.vector_targets()


def vector_target() -> str:
    """Names the SIMD instruction set that the CPU kernels use.

    Returns:
        One of `vector_targets()`: the best, unless `set_vector_target` chose another.

    Example:
        >>> bevops.vector_target() in bevops.vector_targets()
        True
    """
    return _native.vector_target()


def set_vector_target(name: str, /) -> None:
    """Makes the CPU kernels use one SIMD instruction set, in the whole process.

    Sums may differ in their last bits from one set to another.

    Args:
        name: One of `vector_targets()`.

    Example:
        >>> before, oldest = bevops.vector_target(), bevops.vector_targets()[-1]
        >>> bevops.set_vector_target(oldest)
        >>> bevops.vector_target() == oldest
        True
        >>> bevops.set_vector_target(before)
    """
    _native.set_vector_target(name)
