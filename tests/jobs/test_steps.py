import errno
import json
from dataclasses import replace
from unittest.mock import Mock

import pytest
from support import write_files

from lebench.errors import UserError
from lebench.jobs import fingerprint, ownership
from lebench.jobs.steps import Step


def writer(content):
    def make(scratch):
        (scratch / "out").write_text(content)

    return make


def test_a_step_runs_again_only_when_an_input_or_output_changed(tmp_path):
    step = Step("Thing", 2, tmp_path / "thing", {"text": "1", "audio": "1"})
    step.run(writer("first"))
    step.run(writer("second"))
    assert (step.folder / "out").read_text() == "first"
    with pytest.raises(UserError, match=r"changed: text\. Run again with --stage 2"):
        Step("Thing", 2, step.folder, {"text": "2", "audio": "1"}).require()
    (step.folder / "out").write_text("fi")
    step.run(writer("third"))
    assert (step.folder / "out").read_text() == "third"


def test_a_full_disk_leaves_the_previous_output(tmp_path):
    def fill_the_disk(scratch):
        (scratch / "out").write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")

    Step("Thing", 2, tmp_path / "thing", {"text": "1"}).run(writer("whole"))
    step = Step("Thing", 2, tmp_path / "thing", {"text": "2"})
    with pytest.raises(OSError, match="No space"):
        step.run(fill_the_disk)
    assert (step.folder / "out").read_text() == "whole"
    assert step.why_to_run() == "changed: text"
    assert not list(tmp_path.glob("*.partial"))


def test_a_record_from_a_later_release_is_refused(tmp_path):
    (tmp_path / ".step.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="later lebench"):
        Step("Thing", 2, tmp_path, {}).why_to_run()


def test_a_record_of_format_1_holds_under_the_new_keys(tmp_path):
    keys = {
        "the corpus": "source",
        "training text": "train_text",
        "validation ratings": "valid_ratings",
        "number of epochs": "epochs",
        "--lm-text": "lm_text",
        "the tri3_cleaned step": "after/tri3_cleaned",
        "Lattices for dev_large": "decode_dev_large",
        "Graph of asr_hybrid_mfcc with LM train": "graph_train",
        "text.tc.en of dev.fr-en": "dev.fr-en/text.tc.en",
        "wav.scp": "wav.scp",
    }
    inputs = {phrase: str(number) for number, phrase in enumerate(keys)}
    (tmp_path / ".step.json").write_text(json.dumps({"format": 1, "inputs": inputs, "outputs": {}, "seconds": 2}))
    step = Step("Thing", 2, tmp_path, {keys[phrase]: value for phrase, value in inputs.items()})
    assert step.why_to_run() is None
    assert step.record()["digest"] == fingerprint.of_value(inputs)  # as later steps of format 1 recorded it
    assert replace(step, inputs=step.inputs | {"train_text": "x"}).why_to_run() == "changed: training text"


def test_many_files_share_one_update_of_their_list_even_after_an_error(tmp_path, monkeypatch):
    def generate_texts():
        yield from ((f"{index}.txt", "new") for index in range(20))
        raise InterruptedError

    write_files(tmp_path, **{"3.txt": "edited"})
    write_list = Mock(wraps=ownership.write_json)
    monkeypatch.setattr(ownership, "write_json", write_list)
    with pytest.raises(InterruptedError):
        ownership.write_own_files(tmp_path, generate_texts())
    assert write_list.call_count == 1
    assert len(ownership.listed_in(tmp_path)) == 20
    assert (tmp_path / ".backup/3.txt").read_text() == "edited"
