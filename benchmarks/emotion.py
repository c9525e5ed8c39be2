"""RECOLA's 18 models at its real size, beside a plain PyTorch loop that makes the same updates."""

import json
import sys
from pathlib import Path

import numpy as np
from common import Row, process, random_wav2vec2, recipe

EPOCHS = 2  # of the 50 to 250 that a real run takes, so start-up weighs more here


def plain_loop(folder):
    import kaldiio
    import torch

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    features, dev_losses = {}, {}
    for role in ("train", "valid"):
        stored = kaldiio.load_scp(str(folder / "lists" / role / "feats.scp"))
        features[role] = {key: torch.tensor(matrix, device=device) for key, matrix in stored.items()}

    def examples(role, dimension):
        for key, *numbers in map(str.split, (folder / "lists" / role / dimension).read_text().splitlines()):
            times, values = np.array(numbers, dtype=float).reshape(-1, 2).T
            targets = np.interp(0.0125 + 0.02 * np.arange(len(features[role][key])), times, values)
            yield features[role][key], torch.tensor(targets, dtype=torch.float32, device=device)

    def loss(gru, linear, x, y):
        p = torch.tanh(linear(gru(x)[0] if gru else x))[:, 0]
        covariance = ((p - p.mean()) * (y - y.mean())).mean()
        return 1 - 2 * covariance / (p.var(correction=0) + y.var(correction=0) + (p.mean() - y.mean()) ** 2)

    for dimension in ("arousal", "valence"):
        training, validation = list(examples("train", dimension)), list(examples("valid", dimension))
        for seed, size in ((seed, size) for seed in range(3) for size in (0, 32, 64)):
            torch.manual_seed(seed)
            gru = torch.nn.GRU(1024, size).to(device) if size else None
            linear = torch.nn.Linear(size or 1024, 1).to(device)
            optimiser = torch.optim.Adam([*(gru.parameters() if gru else ()), *linear.parameters()], 1e-3)
            for epoch in range(1, EPOCHS + 1):
                losses = []
                for index in np.random.default_rng([seed, epoch]).permutation(len(training)):
                    optimiser.zero_grad()
                    (value := loss(gru, linear, *training[index])).backward()
                    optimiser.step()
                    losses.append(value.item())
                with torch.no_grad():
                    dev = np.mean([loss(gru, linear, *example).item() for example in validation])
            dev_losses[f"{dimension}_delay0_seed{seed} {f'gru-{size}' if size else 'linth'}"] = np.mean(losses), dev
    print(json.dumps(dev_losses))


def measure(work):
    from lebench.corpora.synthetic.emotion import synthesise

    synthesise(work / "corpus", {"train": 9, "dev": 9}, seconds=300)
    narrow = {"num_hidden_layers": 1, "intermediate_size": 32, "conv_dim": [32] * 7}  # only its width matters here
    options = ["--corpus", work / "corpus", "--ssl", random_wav2vec2(work / "encoder", **narrow), "--test-sets", "dev"]
    options += ["--tag", "row", "--max-epoch", EPOCHS]
    recipe("recola", work, *options, "--stop-stage", 3)
    ours = recipe("recola", work, *options, "--stage", 4, "--stop-stage", 4)
    peer, gaps = process(sys.executable, __file__, work / "exp/row"), []
    for name, (training, _) in json.loads(peer.output).items():
        run, head = name.split()
        gaps.append(
            abs(json.loads((work / f"exp/row/models/{run}.json").read_text())[head][-1]["train_loss"] - training)
        )
    assert len(gaps) == 18 and np.median(gaps) < 1e-3, gaps
    yield Row(f"Emotion: 18 models, {EPOCHS} epochs", ours, peer, f"last training losses within {max(gaps):.0e}")


if __name__ == "__main__":
    plain_loop(Path(sys.argv[1]))
