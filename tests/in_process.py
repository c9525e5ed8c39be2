"""The template's steps and their jobs, all in this process, which spares each of them the import of torch."""

import json

import pytest
from support import ROOT

from lebench.jobs.launch import Launcher
from lebench.jobs.loading import load_function
from lebench.option_groups import as_word, recipe_fields
from lebench.stages import option_reading, steps

STEPS = ("import", "audio", "units", "adapt", "features", "train", "decode", "score")


def run_here(self, title, function, tasks, log, **arguments):
    """Stands for `Launcher.run`."""
    if tasks:
        tasks, arguments = json.loads(json.dumps([tasks, arguments]))
        load_function(function)(tasks, **arguments)


def parse_recipe_options(home, corpus, **options):
    fields = [each for group in option_reading.all_groups() for each in recipe_fields(group.fields)]
    words = {each.name: each.default for each in fields} | {
        f"{kind}dir": home / kind for kind in ("data", "dump", "exp")
    }
    words |= {"recipe_dir": ROOT / "egs/template", "corpus_format": "", "own_options": "", "corpus": corpus}
    words |= {"preset": "small", "ngpu": 0, "nj": 1, "task": "classify"} | options
    return option_reading.read_options({name: as_word(value) for name, value in words.items()})


def run_steps(home, corpus, **options):
    """Returns the experiment's folder and its result."""
    parsed = parse_recipe_options(home, corpus, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Launcher, "run", run_here)
        for name in STEPS:
            steps.run_step(experiment := option_reading.experiment_of(parsed), name)
    return experiment.folder, json.loads((experiment.folder / "result.json").read_text())


def fine_tune_on_both_devices(home, corpus, encoder, task, card):
    """The results of the CPU and of a pretend GPU, and the most memory that the GPU held."""
    from pretend_gpu import install

    (config := home / "quick.yaml").write_text("{dropout: 0, batch_size: 28, encoder: {crop_seconds: 0.3}}")
    options = {"ssl": encoder, "layer": "weighted", "finetune": True, "max_epoch": 2, "test_sets": "dev"}
    options |= {"task": task, "train_config": config}
    _, on_cpu = run_steps(home, corpus, tag="cpu", **options)
    gpu = install(card)
    _, on_gpu = run_steps(home, corpus, tag="gpu", ngpu=1, **options)
    return on_cpu, on_gpu, gpu.peak
