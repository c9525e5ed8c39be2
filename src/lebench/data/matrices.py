"""Stored features, read back."""

from collections.abc import Iterable

import kaldiio
import numpy as np

load_matrix = kaldiio.load_mat


def column_sums(positions: Iterable[str]) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of frames, and the sums of their values and of their squares."""
    count, total, squares = 0, np.zeros(()), np.zeros(())
    for position in positions:
        frames = load_matrix(position).astype(np.float64)
        count, total, squares = count + len(frames), total + frames.sum(0), squares + (frames**2).sum(0)
    return count, total, squares
