"""The C allocator's settings for training on a CPU."""

import ctypes
import mmap
import platform

# Parameters of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_HUGE_HEAP = 2**30


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and each step then faults their pages in again.

    The heap also grows by a stretch that is marked for huge pages, and takes memory only once it is used.
    Neither can be undone, so this is for a command's own process and never for a call to the library.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    libc.valloc.restype = ctypes.c_void_p
    block = ctypes.c_void_p(libc.valloc(ctypes.c_size_t(_HUGE_HEAP)))
    if block:
        libc.madvise(block, ctypes.c_size_t(_HUGE_HEAP), mmap.MADV_HUGEPAGE)
        libc.free(block)
