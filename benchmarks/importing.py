"""A Common Voice table of 300,000 rows. No peer reads it the same way, so there is no ratio."""

import hashlib

from common import Row, process

ROWS = 300_000


def measure(work):
    (work / "clips").mkdir()
    with (work / "train.tsv").open("w") as table:
        print("client_id", "path", "sentence", "up_votes", "down_votes", sep="\t", file=table)
        for number in range(ROWS):
            (clip := work / f"clips/common_voice_fr_{number:08d}.mp3").touch()
            speaker = hashlib.sha512(str(number % 3000).encode()).hexdigest()
            print(speaker, clip.name, f"L'été {number} fut très « chaud » à Évry.", 2, 0, sep="\t", file=table)
    ours = process("lebench", "import", "commonvoice", work / "train.tsv", work / "data")
    assert len((work / "data/text").read_text().splitlines()) == ROWS
    yield Row("Import of 300,000 Common Voice rows", ours, None, "every row")
