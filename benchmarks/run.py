"""lebench beside its peers, in one run: python benchmarks/run.py [NAME...]

It uses a GPU if there is one, and needs no network. `hybrid` needs KALDI_ROOT, a checkout of Kaldi's scripts, and
`choosing` and `off_the_shelf` need LEBENCH_TEST_DATA and download their models.
`gpu` stands for the benchmarks that use a GPU and need no program outside Python.
"""

import argparse
import importlib
import tempfile
from pathlib import Path

FOR_A_GPU = ("training", "extraction", "paper_search", "families")
NAMES = (
    *FOR_A_GPU,
    "layers",
    "choosing",
    "off_the_shelf",
    "search",
    "stored",
    "emotion",
    "hybrid",
    "scoring",
    "importing",
    "finished",
    "scale",
    "growth",
    "text_commands",
    "audio_commands",
    "study_commands",
)


def cell(timing):
    if not timing:
        return ""
    return f"{timing.seconds:.3g} s" + (f", {timing.peak_bytes / 1e9:.2g} GB" if timing.peak_bytes else "")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
names = [each for name in parser.parse_args().names or NAMES for each in (FOR_A_GPU if name == "gpu" else [name])]
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is called {min(unknown)}")
print("| Work | lebench | Peer | Ratio | Check |\n|---|---|---|---|---|")
for name in names:
    with tempfile.TemporaryDirectory() as scratch:
        for work, ours, peer, check in importlib.import_module(name).measure(Path(scratch)):
            ratio = f"{peer.seconds / ours.seconds:.2f}" if peer else ""
            print(f"| {work} | {cell(ours)} | {cell(peer)} | {ratio} | {check} |", flush=True)
