"""Counts the process's memory, since resident memory moves by more than a small leak would."""

import ctypes
import gc
import sys


class HeapInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (
        ("before", ctypes.c_size_t * 7),
        ("uordblks", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


_read_heap = ctypes.CDLL(None).mallinfo2
_read_heap.restype = HeapInfo


def bytes_in_use():
    gc.collect()
    return _read_heap().uordblks + 16 * sys.getallocatedblocks()
