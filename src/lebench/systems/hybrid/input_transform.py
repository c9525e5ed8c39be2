"""`input_transform MATRIX ACCS...`: the network's fixed first layer, from Kaldi's LDA statistics.

It is the transform of nnet-get-feature-transform, which does not use LAPACK and takes minutes on an encoder's features.
steps/nnet3/chain/train.py calls that program before the first iteration.
"""

import sys
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import kaldiio
import numpy as np
import scipy.linalg

_WITHIN_CLASS_FACTOR = 0.001
_LARGEST_SINGULAR_VALUE = 5.0
_SMOOTHING = 0.001  # of the mean variance, added where the within-class covariance is singular


class Statistics(NamedTuple):
    counts: np.ndarray  # by class
    sums: np.ndarray  # class, dimension
    squares: np.ndarray  # dimension, dimension; over all the classes


def _scatter_of_means(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    scaled = sums[counts > 0] / np.sqrt(counts[counts > 0, None])
    return scaled.T @ scaled


def read_statistics(path: Path) -> Statistics:
    """Kaldi's binary LDA accumulator, whose second moments are the lower triangle of the scatter within classes."""
    content, position = path.read_bytes(), 0

    def take(label: bytes, count: int, kind: str, sizes: int = 0) -> np.ndarray:
        """The values that follow a label and some sizes. A size is a byte that gives its length, and four bytes."""
        nonlocal position
        start = content.index(label, position) + len(label) + 5 * sizes
        position = start + 4 * count
        return np.frombuffer(content, kind, count, start)

    (width,), (classes,) = take(b"<VECSIZE> \4", 1, "<i4").tolist(), take(b"<NUMCLASSES> \4", 1, "<i4").tolist()
    counts = take(b"<ZERO_ACCS> FV ", classes, "<f4", sizes=1).astype(float)
    sums = take(b"<FIRST_ACCS> FM ", classes * width, "<f4", sizes=2).astype(float).reshape(classes, width)
    lower = np.zeros((width, width))
    lower[np.tri(width, dtype=bool)] = take(b"<SECOND_ACCS> FP ", width * (width + 1) // 2, "<f4", sizes=1)
    return Statistics(counts, sums, lower + np.tril(lower, -1).T + _scatter_of_means(counts, sums))


def _added(first: Statistics, second: Statistics) -> Statistics:
    return Statistics(*map(np.add, first, second))


def _limited(matrix: np.ndarray) -> np.ndarray:
    """With no singular value above the ceiling."""
    squares, directions = scipy.linalg.eigh(matrix.T @ matrix, driver="evd")
    factors = _LARGEST_SINGULAR_VALUE / np.sqrt(np.maximum(squares, _LARGEST_SINGULAR_VALUE**2))
    return (matrix @ directions * factors) @ directions.T


def estimate(statistics: Statistics) -> np.ndarray:
    """A full-rank LDA, scaled down where it does not separate the classes. Its last column removes the mean."""
    counts, sums, squares = statistics
    mean, of_means = sums.sum(0) / counts.sum(), _scatter_of_means(counts, sums)
    between = of_means / counts.sum() - np.outer(mean, mean)
    within = (squares - of_means) / counts.sum()
    try:
        ratios, directions = scipy.linalg.eigh(between, within)
    except scipy.linalg.LinAlgError:
        smoothing = _SMOOTHING * within.diagonal().mean() * np.eye(len(within))
        ratios, directions = scipy.linalg.eigh(between, within + smoothing)
    scales = np.sqrt((_WITHIN_CLASS_FACTOR + abs(ratios)) / (1 + abs(ratios)))
    matrix = _limited((directions * scales).T[::-1])
    return np.column_stack([matrix, -matrix @ mean]).astype(np.float32)


if __name__ == "__main__":
    total = reduce(_added, (read_statistics(Path(name)) for name in sys.argv[2:]))
    kaldiio.save_mat(sys.argv[1], estimate(total))
