"""Keeps a process's size near what it uses. Both calls are glibc's, and do nothing elsewhere."""

import ctypes

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def release_memory() -> None:
    """glibc keeps what has been freed, and loading a graph frees six times the graph's size."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def share_one_heap() -> None:
    """Otherwise each thread has its own heap, whose free end `release_memory` cannot reach."""
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
