"""Memory for results. Fresh pages take longer to fill than a GPU takes to upscale."""

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Below these bytes the allocator reuses memory by itself. Above them, too much would lie idle.
WORTH_KEEPING = range(32 << 20, 256 << 20)


class Recycler:
    def __init__(self) -> None:
        self._spare: deque[NDArray[np.uint8]] = deque(maxlen=1)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """In the memory of an earlier array, if the last view of that is gone."""
        length = math.prod(shape) * dtype.itemsize
        if length not in WORTH_KEEPING:
            return np.empty(shape, dtype)
        memory = None
        with suppress(IndexError):
            memory = self._spare.pop()
        if memory is None or len(memory) != length:
            memory = np.empty(length, np.uint8)
        # Every view refers to this array, since what lies beneath it is not one.
        lent = np.frombuffer(memory.data, dtype)
        weakref.finalize(lent, self._spare.append, memory)
        return lent.reshape(shape)
