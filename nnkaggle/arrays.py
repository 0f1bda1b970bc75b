"""The array type, and picking rows from one."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]


def rows_of(table: Array, index: Array | slice) -> Array:
    """table[index]. `take` is twice as fast as indexing by an array."""
    return table[index] if isinstance(index, slice) else table.take(index, axis=0)
