"""A set of utterances, divided by speaker into the files that Kaldi's jobs read.

It follows utils/split_data.sh and utils/data/combine_short_segments.sh.
"""

import itertools
import json
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lebench.data.datadir import speakers_to_utterances
from lebench.data.sources import SAMPLE_RATE
from lebench.data.textfile import write_keyed
from lebench.jobs.atomic import write_text

MOST_SHARDS = 64
_TRAINING_SECONDS_A_SHARD = 1200
_DECODING_SECONDS_A_SHARD = 300
_GAINS = (0.125, 2.0)


@dataclass(frozen=True)
class Item:
    """One utterance, or several of a speaker's joined. A part is an utterance's id and its seconds."""

    key: str
    speaker: str
    parts: tuple[tuple[str, float], ...]
    text: str = ""

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.parts)


type Shards = list[list[Item]]


def frames_in(seconds: float) -> int:
    return max(1, (round(seconds * SAMPLE_RATE) - 400) // 160 + 1)


def _by_speaker(items: Sequence[Item]) -> list[list[Item]]:
    ordered = sorted(items, key=lambda item: (item.speaker, item.key))
    return [list(group) for _, group in itertools.groupby(ordered, lambda item: item.speaker)]


def divide(items: Sequence[Item], for_training: bool) -> Shards:
    """The number of shards follows the data and not --nj, so a run can go on with another --nj."""
    speakers = sorted(_by_speaker(items), key=lambda group: -sum(item.seconds for item in group))
    seconds_each = _TRAINING_SECONDS_A_SHARD if for_training else _DECODING_SECONDS_A_SHARD
    count = min(len(speakers), MOST_SHARDS, 2 * (1 + int(sum(item.seconds for item in items) / seconds_each / 2)))
    shards: Shards = [[] for _ in range(count)]
    loads = [0.0] * count
    for group in speakers:
        lightest = loads.index(min(loads))
        shards[lightest] += group
        loads[lightest] += sum(item.seconds for item in group)
    return [sorted(shard, key=lambda item: item.key) for shard in shards]


def join_short(items: Sequence[Item], least_seconds: float) -> list[Item]:
    """LF-MMI cannot use an utterance shorter than one chunk, so each speaker's short ones are joined."""
    joined = []
    for group in _by_speaker(items):
        runs = [group[0]]
        for item in group[1:]:
            if runs[-1].seconds < least_seconds or (item is group[-1] and item.seconds < least_seconds):
                runs[-1] = replace(runs[-1], parts=runs[-1].parts + item.parts, text=f"{runs[-1].text} {item.text}")
            else:
                runs.append(item)
        joined += runs
    return joined


def write_shards(shards: Shards, word_numbers: Mapping[str, str], folder: Path) -> None:
    write_text(folder / "shards.json", json.dumps([[vars(item) for item in shard] for shard in shards]))
    for job, shard in enumerate(shards, 1):
        utt2spk = {item.key: item.speaker for item in shard}
        write_keyed(folder / f"utt2spk.{job}", utt2spk)
        write_keyed(folder / f"spk2utt.{job}", speakers_to_utterances(utt2spk))
        numbers = {
            item.key: [word_numbers.get(word) or word_numbers["<unk>"] for word in item.text.split()] for item in shard
        }
        write_keyed(folder / f"text.{job}", {key: " ".join(words) for key, words in numbers.items()})
        # In training, i-vectors start afresh every two utterances, as they will for each new speaker.
        pairs = [pair for group in _by_speaker(shard) for pair in itertools.batched(group, 2)]
        write_keyed(folder / f"pair2utt.{job}", {pair[0].key: " ".join(item.key for item in pair) for pair in pairs})


def read_shards(folder: Path) -> Shards:
    shards = json.loads((folder / "shards.json").read_text(encoding="utf-8"))
    return [[Item(**item | {"parts": tuple(map(tuple, item["parts"]))}) for item in shard] for shard in shards]


def write_feed(
    shards: Shards,
    positions: Mapping[str, str],
    folder: Path,
    name: str,
    vary_volume: bool = False,
    kept: Callable[[int], int] = int,
) -> None:
    """`NAME.JOB.json`, for the `feed` command. An utterance's volume depends only on its id; `kept` trims it."""
    for job, shard in enumerate(shards, 1):
        items = [
            {
                "key": item.key,
                "speaker": item.speaker,
                "parts": [(positions[key], frames_in(seconds)) for key, seconds in item.parts],
                "gain": random.Random(item.key).uniform(*_GAINS) if vary_volume else None,
                "frames": kept(sum(frames_in(seconds) for _, seconds in item.parts)),
            }
            for item in shard
        ]
        write_text(folder / f"{name}.{job}.json", json.dumps(items))
