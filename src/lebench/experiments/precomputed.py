"""`--ssl precomputed`: the features that the data directories' own `feats.scp` list."""

import os
from functools import partial
from pathlib import Path

from lebench.data.sources import anchored, archive_position
from lebench.data.textfile import line_of, read_keyed, read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments.sets import Set
from lebench.frontend.spec import PRECOMPUTED
from lebench.jobs import fingerprint
from lebench.jobs.launch import Launcher
from lebench.jobs.steps import Plan, Step


def _positions(data: Path) -> dict[str, tuple[str, int]]:
    if not (listing := data / "feats.scp").is_file():
        raise UserError(f"--ssl {PRECOMPUTED} needs {listing}")
    positions = {}
    for key, entry in anchored(read_keyed(listing), data).items():
        if not (position := archive_position(entry)):
            raise UserError(f"{line_of(listing, key)}: expected FILE.ark:OFFSET, as Kaldi's copy-feats writes it")
        positions[key] = os.path.abspath(position[0]), position[1]
    for archive, key in {archive: key for key, (archive, _) in positions.items()}.items():
        if not os.path.isfile(archive):
            raise UserError(f"{line_of(listing, key)}: {archive} does not exist")
    return positions


def digest_of(of: Set) -> str:
    """Of the archives' content, wherever they are."""
    positions = _positions(of.data)
    digests = {
        archive: fingerprint.of_file(Path(archive)) for archive in {archive for archive, _ in positions.values()}
    }
    return fingerprint.of_value({key: [digests[archive], offset] for key, (archive, offset) in positions.items()})


def _step(of: Set, train: Set) -> Step:
    inputs = {"audio": of.audio_digest(), "features": digest_of(of), "training_features": digest_of(train)}
    inputs["places"] = fingerprint.of_value(_positions(of.data))
    return Step(f"Checking {of.data / 'feats.scp'}", 3, feature_list(of).parent, inputs)


def feature_list(of: Set) -> Path:
    return of.view / f"feats_{PRECOMPUTED}/feats.scp"


def check(folders: list[str], train: str, audio: str, out: str) -> None:
    """The job that reads each matrix once, and lists those of the utterances whose audio is usable."""
    import numpy as np

    from lebench.data.matrices import load_matrix

    def load(data: Path, key: str, position: tuple[str, int]) -> np.ndarray:
        try:
            matrix = load_matrix("{}:{}".format(*position))
        except Exception:  # kaldiio raises whatever the bytes lead to
            matrix = None
        if not isinstance(matrix, np.ndarray) or matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
            raise UserError(f"{line_of(data / 'feats.scp', key)}: not a whole matrix of finite numbers")
        return matrix

    data = Path(folders[0])
    width = load(Path(train), *next(iter(_positions(Path(train)).items()))).shape[1]
    positions, usable = _positions(data), read_own(Path(audio, "utt2dur"))
    for key in usable:
        if key not in positions:
            raise UserError(f"{data / 'feats.scp'} has no features of {key}")
        if (found := load(data, key, positions[key]).shape[1]) != width:
            raise UserError(f"{line_of(data / 'feats.scp', key)}: {found} columns, where training starts with {width}")
    write_keyed(Path(out, "feats.scp"), {key: "{}:{}".format(*positions[key]) for key in usable})


def plan(launcher: Launcher, train: Set, sets: list[Set]) -> Plan:
    def make(of: Set, scratch: Path) -> None:
        places = {"train": str(train.data), "audio": str(of.audio), "out": str(scratch)}
        launcher.run("Features", f"{__name__}:check", [str(of.data)], of.view / "log/precomputed.log", **places)

    for each in sets:
        step = _step(each, train)
        yield step, partial(step.run, partial(make, each))
