"""The TDNN-F, in nnet3's config language.

Its layers are those that steps/nnet3/xconfig_to_configs.py makes for a TDNN-F.
"""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import MinLen

from lebench.typed import Count, Number, Positive


@dataclass(frozen=True)
class Network:
    width: Positive
    bottleneck: Positive
    time_strides: Annotated[list[Count], MinLen(1)]  # one for each TDNN-F layer
    head_width: Positive
    bypass_scale: Number
    l2: Number
    output_l2: Number

    @property
    def context(self) -> int:
        """Frames on each side."""
        return 1 + sum(self.time_strides)


class _Config:
    """Each layer takes the previous one's output unless told otherwise."""

    def __init__(self, features: int, ivectors: int) -> None:
        self.lines = [f"input-node name=input dim={features}"]
        self.last = "Append(Offset(input, -1), input, Offset(input, 1)"
        if ivectors:
            self.lines.append(f"input-node name=ivector dim={ivectors}")
            self.last += ", ReplaceIndex(ivector, t, 0)"
        self.last += ")"

    def add(self, name: str, kind: str, options: str, source: str | None = None) -> None:
        self.lines.append(f"component name={name} type={kind}Component {options}")
        self.lines.append(f"component-node name={name} component={name} input={source or self.last}")
        self.last = name

    def rectify(self, name: str, width: int, dropout: bool) -> None:
        self.add(f"{name}.relu", "RectifiedLinear", f"dim={width} self-repair-scale=1e-05")
        self.add(f"{name}.batchnorm", "BatchNorm", f"dim={width}")
        if dropout:
            self.add(f"{name}.dropout", "GeneralDropout", f"dim={width} dropout-proportion=0.0 continuous=true")

    def output(self, name: str) -> str:
        self.lines.append(f"output-node name={name} input={self.last} objective=linear")
        return "\n".join(self.lines) + "\n"


def input_config(features: int, ivectors: int) -> str:
    """A network that only splices its input, from which the fixed first transform is estimated."""
    return _Config(features, ivectors).output("output")


def full_config(network: Network, features: int, ivectors: int, targets: int, xent_weight: float) -> str:
    config, width, head = _Config(features, ivectors), network.width, network.head_width

    def weights(inputs: int, outputs: int) -> str:
        return f"input-dim={inputs} output-dim={outputs} l2-regularize={network.l2} max-change=0.75"

    semi_orthogonal = "orthonormal-constraint=-1.0"
    config.add("lda", "FixedAffine", "matrix=lda.mat")
    config.add("tdnn1.affine", "NaturalGradientAffine", weights(3 * features + ivectors, width))
    config.rectify("tdnn1", width, dropout=True)
    for number, stride in enumerate(network.time_strides, 2):
        name, bypass = f"tdnnf{number}", f"Scale({network.bypass_scale}, {config.last})"
        before, after = (f"-{stride},0", f"0,{stride}") if stride else ("0", "0")
        narrow = f"{weights(width, network.bottleneck)} use-bias=false {semi_orthogonal}"
        config.add(f"{name}.linear", "Tdnn", f"{narrow} time-offsets={before}")
        config.add(f"{name}.affine", "Tdnn", f"{weights(network.bottleneck, width)} time-offsets={after}")
        config.rectify(name, width, dropout=True)
        config.add(f"{name}.sum", "NoOp", f"dim={width}", f"Sum({bypass}, {config.last})")
    config.add("prefinal-l", "Linear", f"{weights(width, head)} {semi_orthogonal}")

    # The cross-entropy branch learns faster, by as much as its loss is scaled down.
    for branch, output, rate in (("chain", "output", 1.0), ("xent", "output-xent", 0.5 / xent_weight)):
        name = f"prefinal-{branch}"
        config.add(f"{name}.affine", "NaturalGradientAffine", weights(head, width), "prefinal-l")
        config.rectify(name, width, dropout=False)
        config.add(f"{name}.linear", "Linear", f"{weights(width, head)} {semi_orthogonal}")
        config.add(f"{name}.batchnorm2", "BatchNorm", f"dim={head}")
        sizes = f"input-dim={head} output-dim={targets} param-stddev=0 bias-stddev=0"
        learning = f"l2-regularize={network.output_l2} max-change=1.5 learning-rate-factor={rate}"
        config.add(f"{output}.affine", "NaturalGradientAffine", f"{sizes} {learning}")
        if branch == "xent":
            config.add(f"{output}.log-softmax", "LogSoftmax", f"dim={targets}")
        text = config.output(output)
    return text
