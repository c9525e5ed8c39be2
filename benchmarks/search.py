"""Our batched search beside ESPnet's own inference, on `small` models that are trained here on synthetic speech."""

import importlib
import itertools
import logging
from functools import partial

import kaldiio
import torch
from common import Row, recipe, timed

UTTERANCES = 96
# The recipe, the weight of CTC, and what the model is.
SYSTEMS = (("mtedx", 0.0, "translation"), ("media", 0.3, "understanding"), ("commonvoice", 0.6, "recognition"))


def espnet(folder, inputs, settings, batch_size):
    from espnet2.bin.asr_inference import Speech2Text

    device = "cuda" if torch.cuda.is_available() else "cpu"
    files = folder / "config.yaml", folder / "model.pth"
    decode = Speech2Text(*files, token_type="char", lm_weight=0.0, device=device, batch_size=batch_size, **settings)
    if batch_size == 1:
        return timed(lambda: [decode(each)[0][2] for each in inputs])

    def together(batch):
        padded = torch.nn.utils.rnn.pad_sequence([*map(torch.from_numpy, batch)], batch_first=True)
        return [found[0][2] for found in decode.batch_decode(padded, torch.tensor([*map(len, batch)]))]

    return timed(lambda: [tokens for batch in itertools.batched(inputs, batch_size) for tokens in together(batch)])


def measure(work):
    from lebench.frontend.spec import Frontend
    from lebench.systems.seq2seq.recogniser import Recogniser
    from lebench.text.units import words_of

    for name, weight, title in SYSTEMS:
        synthetic = importlib.import_module(f"lebench.corpora.synthetic.{name}")
        synthetic.synthesise(work / name / "corpus", {"train": 240, "dev": UTTERANCES, "test": 2})
        options = ["--corpus", work / name / "corpus", "--preset", "small", "--tag", "model", "--stop-stage", 4]
        recipe(name, work / name, *options, *(["--max-epoch", 12] if name == "commonvoice" else []))
        folder, settings = work / name / "exp/model", {"beam_size": 5, "ctc_weight": weight}
        inputs = sorted(
            (each.copy() for each in kaldiio.load_scp(str(folder / "lists/valid/speech.scp")).values()), key=len
        )
        recogniser = Recogniser(folder, Frontend("fbank"), torch.cuda.is_available(), settings)
        first, ours = (
            timed(partial(recogniser.transcribe, [(each, len(each) / 100) for each in inputs])) for _ in "12"
        )
        logging.disable(logging.WARNING)
        sizes = (1,) if name == "media" else (1, 8, 32)  # ESPnet cannot batch an RNN decoder
        peers = {size: espnet(folder, inputs, settings, size) for size in sizes}
        best = min(peers, key=lambda size: peers[size].seconds)
        expected = (" ".join(words_of(recogniser.model.token_list, tokens)) for tokens in peers[1].output)
        same = sum(pair[0] == pair[1] for pair in zip(ours.output, expected, strict=True))
        check = f"{same} of {len(inputs)} the same; first pass {first.seconds:.2f} s; ESPnet's best batch is {best}"
        yield Row(f"Search, {title}, beam 5", ours, peers[best], check)
