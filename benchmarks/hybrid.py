"""Stages 2 to 6 of the small hybrid preset, beside the scripts of the Kaldi checkout in KALDI_ROOT.

Kaldi is given our 16 kHz audio, normalised text, lexicon and LM, whose making counts on our side only.
"""

import json
import os
import re
import shutil
from pathlib import Path

from common import Row, process, recipe

HIRES = "--use-energy=false\n--num-mel-bins=40\n--num-ceps=40\n--low-freq=20\n--high-freq=-400\n"


def prepare_for_kaldi(work, peer, scripts):
    (peer / "local").mkdir(parents=True)
    for name in ("steps", "utils"):
        (peer / name).symlink_to(scripts / name)
    (peer / "local/score.sh").symlink_to(scripts / "steps/scoring/score_kaldi_wer.sh")
    (peer / "path.sh").write_text('export PATH="$PWD/utils:$PATH" LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1\n')
    (peer / "mfcc.conf").write_text("--use-energy=false\n")
    (peer / "hires.conf").write_text(HIRES)
    shutil.copyfile(work / "data/lang_lm_train/lm.arpa", peer / "lm.arpa")
    lexicon = [line for line in (work / "data/lang/lexicon.txt").read_text().splitlines() if not line.startswith("<")]
    phones = sorted({phone for line in lexicon for phone in line.split()[1:]})
    (peer / "dict").mkdir()
    files = {"lexicon": ["<unk> SPN", *lexicon], "nonsilence_phones": phones, "silence_phones": ["SIL", "SPN"]}
    for name, lines in (files | {"optional_silence": ["SIL"]}).items():
        (peer / f"dict/{name}.txt").write_text("\n".join(lines) + "\n")
    for name in ("train", "dev", "test"):
        (data := peer / "data" / name).mkdir(parents=True)
        view = next(work.glob(f"dump/sets/{name}_*"))
        for path in (view / "audio/wav.scp", *view.glob("text_*/text"), *(work / "data" / name).glob("???2???")):
            shutil.copy(path, data)


def measure(work):
    from lebench.corpora.synthetic.commonvoice import synthesise

    scripts = Path(os.environ.get("KALDI_ROOT", "unset"), "egs/wsj/s5").resolve()
    if not scripts.is_dir():
        raise SystemExit("hybrid: KALDI_ROOT must name a checkout of Kaldi")
    synthesise(work / "corpus", {"train": 1200, "dev": 80, "test": 80})
    options = [
        "--corpus",
        work / "corpus",
        "--system",
        "hybrid",
        "--preset",
        "small",
        "--ngpu",
        0,
        "--nj",
        2,
        "--tag",
        "ours",
    ]
    recipe("commonvoice", work, *options, "--stop-stage", 1)
    ours = recipe("commonvoice", work, *options, "--stage", 2)
    prepare_for_kaldi(work, peer := work / "kaldi", scripts)
    theirs = process("bash", "-c", '. ./path.sh; exec "$0" 2', Path(__file__).with_name("kaldi_recipe.sh"), cwd=peer)
    found = json.loads((work / "exp/ours/result.json").read_text())["scores"]["dev"]["value"]
    expected = re.search(r"%WER (\S+)", (peer / "exp/chain/decode_dev/scoring_kaldi/best_wer").read_text())[1]
    yield Row("Hybrid system, stages 2 to 6", ours, theirs, f"dev WER {found:.2f} and {expected}")
    yield Row("That recipe, run again", recipe("commonvoice", work, *options))
