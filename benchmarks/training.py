"""Fine-tuning steps inside the real trainer, with the `paper` config as it is shipped, beside transformers."""

import json
import statistics
import sys
import time
from pathlib import Path

import soundfile
import torch
from common import Row, Timing, logged, process, random_wav2vec2, recipe, write_noise_corpus

ON_GPU = torch.cuda.is_available()
BATCH, STEPS = (12, 30) if ON_GPU else (2, 5)  # on a CPU, transformers needs 20 GB for 4 utterances
# On a GPU both sides prepare kernels for each new shape, so the second epoch stands for the 29 that follow the first.
EPOCHS = 2 if ON_GPU else 1


def plain_head():
    layers = []
    for dropout in (0.15, 0.15, 0.0):
        layers += [torch.nn.Linear(1024, 1024), torch.nn.BatchNorm1d(1024), torch.nn.LeakyReLU()]
        layers.append(torch.nn.Dropout(dropout))
    return torch.nn.Sequential(*layers, torch.nn.Linear(1024, 128))


def plain_steps(encoder, corpus):
    """As transformers' users train: padded, with fused Adam, and in mixed precision on a GPU.

    The batches, the head, the dropout and the trained layers are those of our config.
    """
    import transformers

    device = "cuda" if ON_GPU else "cpu"
    is_fp16 = ON_GPU and not torch.cuda.is_bf16_supported(including_emulation=False)
    noise = {"hidden_dropout": 0.1, "attention_dropout": 0.1, "activation_dropout": 0.0, "feat_proj_dropout": 0.0}
    noise |= {"layerdrop": 0.0, "apply_spec_augment": False}
    model = transformers.Wav2Vec2Model.from_pretrained(encoder, use_kernels=False, **noise).to(device).train()
    head, prepare = plain_head().to(device), transformers.AutoFeatureExtractor.from_pretrained(encoder)
    weights = [*model.parameters(), *head.parameters()]
    optimiser, scaler = torch.optim.Adam(weights, 1e-4, fused=True), torch.amp.GradScaler(device, 256, enabled=is_fp16)
    rows, seconds = [line.split("\t") for line in (corpus / "train.tsv").read_text().splitlines()[1:]], []
    rows.sort(key=lambda row: (corpus / row[0]).stat().st_size)
    for start in EPOCHS * [*range(0, len(rows), BATCH)]:
        files, texts = zip(*rows[start : start + BATCH], strict=True)
        clips = [soundfile.read(corpus / name, dtype="float32")[0] for name in files]
        inputs = prepare(clips, sampling_rate=16000, padding=True, return_attention_mask=True, return_tensors="pt")
        started = time.perf_counter()
        lengths = model._get_feat_extract_output_lengths(inputs.attention_mask.sum(1)), torch.tensor([*map(len, texts)])
        targets = torch.tensor([*"".join(texts).encode()], device=device)
        with torch.autocast(device, torch.float16 if is_fp16 else torch.bfloat16, enabled=ON_GPU):
            frames = model(**inputs.to(device)).last_hidden_state
            logits = head(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        loss = torch.nn.functional.ctc_loss(logits.float().log_softmax(2).transpose(0, 1), targets, *lengths)
        scaler.scale(loss).backward()
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(weights, 5)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        assert loss.isfinite()  # which also waits for the GPU
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))


def measure(work):
    corpus = write_noise_corpus(work / "corpus", {"train": BATCH * STEPS, "dev": 1, "test": 1})
    (work / "steps.yaml").write_text(f"batch_size: {BATCH}\nlog_interval: 1\nmax_epoch: {EPOCHS}\n")
    options = ["--corpus", corpus, "--ssl", random_wav2vec2(work / "large"), "--finetune", "true", "--tag", "tuned"]
    whole = recipe("template", work, *options, "--train-config", work / "steps.yaml", "--stop-stage", 4)
    peer = process(sys.executable, __file__, work / "large", corpus)
    ours, theirs = logged("train_time", work / "exp/tuned"), json.loads(peer.output)
    assert len(ours) == len(theirs) == EPOCHS * STEPS
    first = STEPS if ON_GPU else 1
    timings = (Timing(statistics.mean(steps[first:]), run.peak_bytes) for steps, run in ((ours, whole), (theirs, peer)))
    check = f"the first {first} take {sum(ours[:first]):.2g} and {sum(theirs[:first]):.2g} s"
    yield Row(f"Fine-tuning step, large, {BATCH} utterances", *timings, check)


if __name__ == "__main__":
    plain_steps(*map(Path, sys.argv[1:]))
