"""How well the probe ranks front ends: python benchmarks/probe_study.py FOLDER [ENCODER...]

It trains the `small` recogniser on each, with a third of fr-mini, and probes the same third. That takes about an hour
on 2 cores, and goes on in FOLDER if it is stopped. It needs LEBENCH_TEST_DATA, and downloads the encoders.
"""

import json
import os
import sys
from pathlib import Path
from statistics import fmean

from common import process
from scipy.stats import spearmanr

from lebench.commands.scaffold import new_recipe

LAYERS = {
    "none": ["last"],
    "facebook/wav2vec2-base-960h": [0, 2, 4, 6, 8, 10, 12],
    "openai/whisper-tiny": [1, 2, 3, 4],
    "openai/whisper-base": [1, 2, 3, 4, 5, 6],  # it was not looked at until the probe's method was fixed
}


def make_recipe(home):
    corpus = Path(os.environ["LEBENCH_TEST_DATA"], "corpora/fr-mini").resolve()
    new_recipe(home, "template")
    (home / "clips").symlink_to(corpus / "clips")
    for name in ("train", "dev", "test"):
        header, *rows = (corpus / f"{name}.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
        (home / f"{name}.tsv").write_text(header + "".join(rows[1::3] if name == "train" else rows), encoding="utf-8")


def character_errors(home, encoder):
    """By layer, as the mean of dev and test. Nothing is chosen for a published score here."""
    options = ["--preset", "small", "--nj", 1, "--cmd", "run.pl --num-threads 1", "--ngpu", 0, "--at-once", 2]
    process("lebench", "run", "--recipes", home, "--ssl", encoder, "--layer", *LAYERS[encoder], *options, cwd=home)
    errors = {}
    for path in home.glob("exp/*/result.json"):
        result = json.loads(path.read_text())
        if (result["encoder"] or {"name": "none"})["name"] == encoder:
            layer = result["encoder_depth"] if result["options"]["layer"] == "last" else int(result["options"]["layer"])
            errors[layer] = fmean(score["character_error_rate"] for score in result["scores"].values())
    return errors


def main(home, encoders):
    if not home.exists():
        make_recipe(home)
    probed = json.loads(process("lebench", "probe", "train.tsv", "--json", "--ssl", *encoders, cwd=home).output)
    phone_errors = {(each["encoder"], each["layer"]): each["value"] for each in probed["results"]}
    pairs = {}
    for encoder in encoders:
        trained = dict(sorted(character_errors(home, encoder).items()))
        pairs[encoder] = [(phone_errors[encoder, layer], errors) for layer, errors in trained.items()]
        for layer, (phones, characters) in zip(trained, pairs[encoder], strict=True):
            print(f"{encoder}, layer {layer}: phone errors {phones:.1f}, character errors {characters:.1f}")
    pairs["all"] = [pair for of_encoder in pairs.values() for pair in of_encoder]
    for name, each in pairs.items():
        if len(each) > 1:
            correlation, loss = spearmanr(each).statistic, min(each)[1] - min(errors for _, errors in each)
            print(f"{name}: Spearman's correlation {correlation:.2f}; the probe's choice loses {loss:.1f} points")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or list(LAYERS))
