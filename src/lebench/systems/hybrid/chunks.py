"""How much of an utterance to give nnet3-chain-get-egs, so that it cuts the same chunks each time.

Where its chunks leave frames over, it spreads those between them with a random source that no seed controls.
Given only the frames that the chunks cover, it has none to spread.
It follows how that program splits an utterance, as steps/nnet3/chain/get_egs.sh calls it.
"""

import itertools
import math
from collections.abc import Sequence

from lebench.systems.hybrid.supervision import SUBSAMPLING


def frames_without_gaps(frames: int, chunk_frames: Sequence[int]) -> int:
    """Kaldi takes any number of the first size and at most two others; a gap costs it twice what an overlap does."""
    sizes = [math.ceil(size / SUBSAMPLING) * SUBSAMPLING for size in chunk_frames]
    first, *others = sizes
    longest_split = 2 * max(sizes) + first  # a longer utterance first gives chunks of the first size
    leading_chunks = max(0, math.ceil((frames - longest_split) / first))
    rest = frames - first * leading_chunks
    totals = [
        sum(split)
        for pair in itertools.combinations_with_replacement([0, *others], 2)
        for count in range(rest // first + 2)
        if 0 < max(split := [*pair, *[first] * count]) <= rest
    ]
    gap = min((rest - total for total in totals if total <= rest), default=0)
    overlap = min((total - rest for total in totals if total >= rest), default=frames)
    return frames - gap if 2 * gap < overlap + 2 else frames
