"""Our training loop: against fp32, against ESPnet's own loop, and against itself when it is stopped."""

import math
import os
import time

import numpy as np
import pytest
import torch
from espnet2.train.trainer import Trainer as EspnetTrainer
from support import relative_error, write_files

from lebench.errors import UserError
from lebench.jobs import time_limit
from lebench.selftest import encoders, tones
from lebench.selftest.steps import Steps
from lebench.selftest.systems import System
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.loading import Loader
from lebench.systems.seq2seq.task import Task
from lebench.systems.seq2seq.updates import Updater

CPU = torch.device("cpu")
FINE_TUNING = System.published("asr_paper_finetune").narrow()


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return encoders.save_random(tmp_path_factory.mktemp("narrow"), *encoders.NARROW["wav2vec 2.0 large"])


def sets_of(system, folder, encoder, size=12):
    return system.write_sets(folder, encoder, train=tones.sentences(size, seed=0), valid=tones.sentences(2, seed=1))


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def first_updates(encoder, precision):
    """For each optimiser, after three updates: the gradients that it has seen, and how far its weights have moved."""
    torch.manual_seed(0)
    steps = Steps(FINE_TUNING.without_dropout().without_dense_layers(), encoder, CPU, precision)
    optimisers = steps.updater.optimisers
    before = [flat(optimiser.param_groups[0]["params"]) for optimiser in optimisers]
    for batch in [steps.batch([1.0, 0.8]) for _ in range(3)]:
        steps.step(batch)
    found = []
    for optimiser, start, squares in zip(optimisers, before, ("square_avg", "exp_avg_sq"), strict=True):
        assert {int(state["step"]) for state in optimiser.state.values()} == {3}
        gradients = flat(state[squares].sqrt() for state in optimiser.state.values())
        found.append((gradients, flat(optimiser.param_groups[0]["params"]) - start))
    return found


@pytest.mark.parametrize(("precision", "most"), [("bf16", 0.03), ("fp16", 0.004)])
def test_the_first_updates_of_both_optimisers_are_those_of_fp32(encoder, precision, most):
    pairs = zip(first_updates(encoder, precision), first_updates(encoder, "fp32"), strict=True)
    for (gradients, moves), (exact_gradients, exact_moves) in pairs:
        assert 1e-5 < relative_error(gradients, exact_gradients) < most  # not 0, so the type was really used
        # Both optimisers move a weight with a tiny gradient as far as any other, and rounding can change its sign.
        assert relative_error(moves, exact_moves) < math.sqrt(most)


def test_an_overflow_skips_the_update_of_both_optimisers_and_halves_the_scale(encoder):
    steps = Steps(FINE_TUNING, encoder, CPU, "fp16")
    updater, before = steps.updater, flat(steps.updater.weights)
    updater.optimisers[0].param_groups[0]["loss_scale"] = {"value": 2.0**40, "updates": 5}
    steps.step(steps.batch([0.5]))
    assert torch.equal(flat(updater.weights), before)
    assert updater.optimisers[0].state_dict()["param_groups"][0]["loss_scale"] == {"value": 2.0**39, "updates": 0}


def test_loss_that_stays_nan_in_fp16_is_an_error(encoder):
    steps = Steps(FINE_TUNING, encoder, CPU, "fp16")
    batch = steps.batch([0.2])
    batch["speech"].fill_(math.nan)
    with pytest.raises(UserError, match="diverged"):
        for _ in range(30):
            steps.step(batch)


_STOP_AT_THIRD_UPDATE = """
import os
if os.environ.get("STOP_AT_THIRD_UPDATE"):
    from lebench.systems.seq2seq.updates import Updater
    step = Updater.step
    Updater.step = lambda updater, batches_seen: os._exit(1) if batches_seen == 3 else step(updater, batches_seen)
"""


@pytest.mark.slow
def test_two_processes_resume_with_their_own_dropout_masks(tmp_path, encoder, monkeypatch):
    system = FINE_TUNING.changed(batch_size=2, max_epoch=1, checkpoint_minutes=0, dist_world_size=2)
    sets = sets_of(system, tmp_path, encoder)
    system.train(tmp_path / "whole", encoder, sets, 0, "fp32")
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "site", **{"sitecustomize.py": _STOP_AT_THIRD_UPDATE})))
    with monkeypatch.context() as patch, pytest.raises(torch.multiprocessing.ProcessExitedException):
        patch.setenv("STOP_AT_THIRD_UPDATE", "1")
        system.train(tmp_path / "stopped", encoder, sets, 0, "fp32")
    assert (tmp_path / "stopped" / files.CHECKPOINT_WITHIN_EPOCH).exists()
    system.train(tmp_path / "stopped", encoder, sets, 0, "fp32")
    actual, expected = (torch.load(tmp_path / name / files.WEIGHTS) for name in ("stopped", "whole"))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_a_training_that_never_has_a_finite_gradient_is_an_error(tmp_path, encoder, monkeypatch):
    system = FINE_TUNING.changed(max_epoch=1)
    monkeypatch.setattr(Updater, "step", lambda *_: math.nan)
    with pytest.raises(UserError, match="no update of epoch 1 had a finite gradient"):
        system.train(tmp_path / "model", encoder, sets_of(system, tmp_path, encoder, size=2), 0, "fp32")


def test_our_loop_makes_the_updates_of_espnets(tmp_path, encoder, monkeypatch):
    system = System.published("st_paper_baseline").narrow().without_dropout()
    system = system.changed(batch_type="sorted", batch_size=3, accum_grad=2, max_epoch=3, keep_nbest_models=1)
    # With this epsilon Adam does not magnify rounding. The rate warms up, and the gradient is clipped.
    system = system.changed(optim_conf={"lr": 0.1, "eps": 1.0}, scheduler_conf={"warmup_steps": 4}, grad_clip=1)
    sets = sets_of(system, tmp_path, encoder)
    system.train(tmp_path / "ours", encoder, sets, 0, "fp32")
    monkeypatch.setattr(Task, "trainer", EspnetTrainer)
    system.train(tmp_path / "espnet", encoder, sets, 0, "fp32")
    ours, theirs = (torch.load(tmp_path / name / files.CHECKPOINT) for name in ("ours", "espnet"))
    torch.testing.assert_close(ours["model"], theirs["model"])
    losses = [[each["reporter"]["stats"][n]["valid"]["loss"] for n in (1, 2, 3)] for each in (ours, theirs)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    assert losses[0][2] < 0.95 * losses[0][0]


@pytest.mark.parametrize(("name", "precision"), [("asr_paper_finetune", "fp16"), ("adapt_paper_ssl", "fp32")])
def test_a_training_that_is_stopped_inside_its_epochs_ends_the_same(tmp_path, encoder, monkeypatch, name, precision):
    """With dropout, augmentation, accumulation and a loss scale."""
    system = System.published(name).narrow().changed(batch_type="sorted", batch_size=2, accum_grad=2, max_epoch=2)
    system = system.changed(checkpoint_minutes=0, num_iters_per_epoch=None)
    sets = sets_of(system, tmp_path, encoder)
    system.train(tmp_path / "whole", encoder, sets, 0, precision)

    step, calls = Updater.step, []

    def stopping(updater, batches_seen):
        calls.append(batches_seen)
        if len(calls) in (2, 6):
            raise InterruptedError
        return step(updater, batches_seen)

    monkeypatch.setattr(Updater, "step", stopping)
    for _ in range(2):
        with pytest.raises(InterruptedError):
            system.train(tmp_path / "stopped", encoder, sets, 0, precision)
    system.train(tmp_path / "stopped", encoder, sets, 0, precision)
    assert len(calls) == len(set(calls)) + 2 == 8  # only the two stopped updates were begun again

    found, expected = (torch.load(tmp_path / name / files.CHECKPOINT) for name in ("stopped", "whole"))
    torch.testing.assert_close(found["model"], expected["model"], rtol=0, atol=0)
    for epoch in (1, 2):
        assert len({each["reporter"]["stats"][epoch]["train"]["loss"] for each in (found, expected)}) == 1
    assert not (tmp_path / "stopped" / files.CHECKPOINT_WITHIN_EPOCH).exists()


def test_processes_exchange_gradients_once_for_each_update(tmp_path, encoder, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/meeting", rank=0, world_size=1)
    try:
        steps, exchanges = Steps(FINE_TUNING, encoder, CPU, "fp32"), []
        shared = torch.nn.parallel.DistributedDataParallel(steps.updater.model, find_unused_parameters=True)

        def exchange(_, bucket):
            exchanges.append(bucket.index())
            (done := torch.futures.Future()).set_result(bucket.buffer())
            return done

        shared.register_comm_hook(None, exchange)
        steps.updater.accumulate(shared, iter([steps.batch([0.5])] * 4), 4)
    finally:
        torch.distributed.destroy_process_group()
    assert exchanges.count(0) == 1


def test_loading_processes_outlive_an_epoch_and_draw_by_the_batch():
    def collate(_):
        return None, {"process": os.getpid(), "draw": np.random.rand()}

    espnets = torch.utils.data.DataLoader({"a": 0}, collate_fn=collate, num_workers=1)
    loader = Loader(espnets)
    first, second = (list(loader.load([["a"]] * 3, (0, epoch))) for epoch in (1, 2))
    assert len({batch["process"] for batch in first + second} - {os.getpid()}) == 1
    assert len({batch["draw"] for batch in first + second}) == 6
    assert list(loader.load([["a"]] * 3, (0, 2), start=1)) == second[1:]


@pytest.mark.parametrize(
    ("left", "seconds"),
    [("0:59", 59), ("7:59:30", 28770), ("1-02:03:04", 93784), ("UNLIMITED", math.inf), ("INVALID", math.inf)],
)
def test_the_time_that_slurm_leaves(tmp_path, monkeypatch, left, seconds):
    write_files(tmp_path, squeue=f'#!/bin/sh\n[ "$2" = --jobs=7_2 ] && echo {left}\n')
    (tmp_path / "squeue").chmod(0o755)
    variables = {"PATH": tmp_path, "SLURM_JOB_ID": 7, "SLURM_ARRAY_JOB_ID": 7, "SLURM_ARRAY_TASK_ID": 2}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert time_limit.seconds_left() == seconds


def test_checkpoints_come_at_intervals_and_before_the_limit(monkeypatch):
    minute = 0
    monkeypatch.setattr(time, "monotonic", lambda: 60 * minute)
    monkeypatch.setattr(time_limit, "seconds_left", lambda: 80 * 60)
    timer, saved = time_limit.CheckpointTimer(interval_minutes=30), []
    for minute in range(2, 80, 2):
        if timer.should_save():
            saved.append(minute)
            timer.restart()
    assert saved == [30, 60, 74]
