"""Find the stretches of a recording that hold only its steady background, such as digital silence or a faint hiss.

A level cannot tell: a distant speaker may be no louder than the noise. But speech changes the noise's spectrum.
"""

import numpy as np

from lebench.data.sources import SAMPLE_RATE

BLOCK_SAMPLES = SAMPLE_RATE // 10
_MIN_BLOCKS = 30
_MIN_BLOCKS_ABOVE_FLOOR = 100  # of a stretch that is louder than the quietest one, and so may be a held sound
_BAND_EDGES = np.array([100, 400, 700, 1000, 1500, 2200, 3200, 4600, 8000]) * BLOCK_SAMPLES // SAMPLE_RATE
_BIN_COUNTS = np.diff(_BAND_EDGES)
_BINS_PER_INDEPENDENT_VALUE = 1.94  # under a Hann window
_DEVIATION_LIMITS = (-8, 4.5)  # of a band's logarithm, whose distribution has a long lower tail
_ROUNDING_POWER = (2 / 32768) ** 2  # so that the rounding to 16 bits, with or without dither, is steady
_MAX_BACKGROUND_POWER = 10 ** (-30 / 10)  # louder noise may mask speech


def _compute_band_powers(samples: np.ndarray) -> np.ndarray:
    """Return (blocks, bands), scaled so that each is the variance of white noise."""
    last_start = (len(samples) - 1) // BLOCK_SAMPLES * BLOCK_SAMPLES  # an incomplete block overlaps the one before
    blocks = np.concatenate([samples[:last_start], samples[-BLOCK_SAMPLES:]]).reshape(-1, BLOCK_SAMPLES)
    window = np.hanning(BLOCK_SAMPLES)
    powers = np.abs(np.fft.rfft(blocks * window)[:, : _BAND_EDGES[-1]]) ** 2 / (window**2).sum()
    return np.add.reduceat(powers, _BAND_EDGES[:-1], axis=1) / _BIN_COUNTS + _ROUNDING_POWER


def _average_bands(values: np.ndarray) -> np.ndarray:
    return np.average(values, axis=-1, weights=_BIN_COUNTS)


def _is_noise_like(powers: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return whether each block differs from `reference` by no more than Gaussian noise of that spectrum would."""
    ratios = powers / reference
    # The last column is all the bands together, in which a smaller change is significant.
    ratios = np.concatenate([ratios, _average_bands(ratios)[..., None]], axis=-1)
    scores = np.log(ratios) / np.sqrt(_BINS_PER_INDEPENDENT_VALUE / np.append(_BIN_COUNTS, _BIN_COUNTS.sum()))
    is_within_limits = ((scores > _DEVIATION_LIMITS[0]) & (scores < _DEVIATION_LIMITS[1])).all(-1)
    return is_within_limits & (_average_bands(reference) < _MAX_BACKGROUND_POWER)


def find_background(samples: np.ndarray) -> list[tuple[int, int]]:
    """Return, in samples, each stretch that is like the quietest, or that is long and steady. It may be all."""
    if len(samples) < SAMPLE_RATE:  # so short a word may be steady too
        return [] if samples.any() else [(0, len(samples))]
    powers = _compute_band_powers(samples)
    min_blocks = min(_MIN_BLOCKS, len(powers))
    quietest = np.convolve(_average_bands(powers), np.ones(min_blocks), "valid").argmin()
    is_background = _is_noise_like(powers, powers[quietest : quietest + min_blocks].mean(0))
    if len(powers) >= _MIN_BLOCKS_ABOVE_FLOOR:
        windows = np.lib.stride_tricks.sliding_window_view(powers, _MIN_BLOCKS_ABOVE_FLOOR, axis=0).swapaxes(1, 2)
        is_steady = _is_noise_like(windows, windows.mean(1, keepdims=True)).all(1)
        is_background |= np.convolve(is_steady, np.ones(_MIN_BLOCKS_ABOVE_FLOOR)) > 0
    edges = np.flatnonzero(np.diff(is_background, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [
        (start * BLOCK_SAMPLES, min(end * BLOCK_SAMPLES, len(samples)))
        for start, end in edges
        if end - start >= min_blocks
    ]
