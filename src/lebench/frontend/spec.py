"""A front end described in plain data, which names its features and travels to jobs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend.registry import PRECOMPUTED as PRECOMPUTED
from lebench.frontend.registry import Checkpoint, resolve
from lebench.jobs import fingerprint

# Raise it when the same settings come to give other features.
FEATURES_VERSION = 1
FRAMES_FILE = "frames.json"  # in an encoder's store
POOLED = "pooled"  # among a front end's options: it gives the mean and the deviation of the frames instead of them
KALDI_KINDS = ("fbank", "mfcc", "spectrogram")


def parse_layer(layer: str, depth: int | None) -> str:
    """`last`, `weighted`, `best`, or a number below the depth: the top layer has one name."""
    if layer in ("last", "weighted", "best"):
        return layer
    if not layer.isdecimal() or (depth is not None and int(layer) > depth):
        raise UserError(f"--layer takes last, best, weighted or a number from 0 to {depth or 'the depth'}, not {layer}")
    return "last" if int(layer) == depth else str(int(layer))


def taps_of(layer: str, depth: int) -> list[int]:
    """The numbers of the layers that are computed. One pass may give several, which commas then separate."""
    if layer == "weighted":
        return list(range(depth + 1))
    if layer == "best":
        raise UserError(
            "--layer best is chosen on a recipe's training set. Elsewhere, `lebench probe` finds its number"
        )
    names = (parse_layer(each, depth) for each in layer.split(","))
    return [depth if name == "last" else int(name) for name in names]


class Frames(NamedTuple):
    first: float  # the time of the first frame's centre, in seconds
    period: float
    layers: int = 1


def hop_and_window(options: dict[str, Any]) -> tuple[int, int]:
    """Of spectral features, in samples."""
    milliseconds = options.get("frame_shift", 10), options.get("frame_length", 25)
    return int(SAMPLE_RATE * milliseconds[0] / 1000), int(SAMPLE_RATE * milliseconds[1] / 1000)


def get_version_offset(checkpoint: Checkpoint) -> int:
    """Return what is added to FEATURES_VERSION for this encoder, so that other encoders keep their features.

    It is 1 for the encoders whose frames lebench 0.7 placed wrongly: FastConformers, Omnilingual, encoder-decoders
    other than Whisper, and models with an output adapter.
    """
    config = checkpoint.read_config()
    keys = ("encoder_config", "audio_config", "subsampling_conv_stride", "is_encoder_decoder", "add_adapter")
    return int(config.get("model_type") != "whisper" and any(map(config.get, keys)))


@dataclass(frozen=True)
class Frontend:
    """Kaldi features of some `kind`, or with `kind` "ssl" a layer of an encoder, or the user's precomputed ones."""

    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    checkpoint: Checkpoint | None = None
    layer: str = "last"
    trust_remote_code: bool = False
    version_offset: int = 0

    @classmethod
    def ssl(cls, name: str, layer: str = "last", trust_remote_code: bool = False, **options: Any) -> "Frontend":
        checkpoint = resolve(name)
        runs_its_code = trust_remote_code or bool(checkpoint.python_file)
        layer = parse_layer(layer, checkpoint.depth())
        return cls("ssl", options, checkpoint, layer, runs_its_code, get_version_offset(checkpoint))

    @classmethod
    def spectral(cls, features: dict[str, Any]) -> "Frontend":
        """From a config's `features`."""
        if features.get("kind") not in KALDI_KINDS:
            raise UserError(f"the config's features need a kind: {', '.join(KALDI_KINDS)}")
        return cls(features["kind"], {key: value for key, value in features.items() if key != "kind"})

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Frontend":
        checkpoint = fields["checkpoint"] and Checkpoint(**fields["checkpoint"])
        return replace(cls(**fields), checkpoint=checkpoint)

    def at_layers(self, layers: Iterable[str]) -> list["Frontend"]:
        """The same encoder at each of them once, from the lowest up."""
        assert self.checkpoint
        names = {parse_layer(layer, self.checkpoint.depth()) for layer in layers}
        return [
            replace(self, layer=name)
            for name in sorted(names, key=lambda name: (not name.isdecimal(), len(name), name))
        ]

    def loading(self) -> dict[str, Any]:
        """The arguments of `open_encoder`."""
        assert self.checkpoint
        arguments = {"path": self.checkpoint.path, "layer": self.layer, "trust_remote_code": self.trust_remote_code}
        return arguments | ({"revision": self.checkpoint.revision} if self.checkpoint.python_file else {})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def label(self) -> str:
        if not self.checkpoint:
            return self.kind
        return f"{self.checkpoint.label}_{'layer' if self.layer.isdecimal() else ''}{self.layer}"

    @property
    def version(self) -> int:
        return FEATURES_VERSION + self.version_offset

    @property
    def digest(self) -> str:
        """Of its content alone, whatever the encoder's name or place."""
        revision = self.checkpoint and self.checkpoint.revision
        return fingerprint.of_value([self.version, self.kind, self.options, revision, self.layer])

    @property
    def key(self) -> str:
        """Front ends with the same key give the same features."""
        revision = self.checkpoint and self.checkpoint.revision
        return f"{self.label}_{fingerprint.of_value([self.version, self.options, revision])[:10]}"
