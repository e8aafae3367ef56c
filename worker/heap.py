"""Gives back the memory that a large file left, on top of which the next one's budget would lie."""

import ctypes
import gc

import psutil

# Below this it isn't worth the time, and the next file reuses the memory.
MAX_LEFT_BYTES = 512 * 2**20


class Heap:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._trimmed_size = self._process.memory_info().rss

    def trim(self) -> None:
        if self._process.memory_info().rss - self._trimmed_size > MAX_LEFT_BYTES:
            gc.collect()
            # glibc keeps what decoder threads have freed. Other C libraries have no such call.
            if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                malloc_trim(0)
            self._trimmed_size = self._process.memory_info().rss
