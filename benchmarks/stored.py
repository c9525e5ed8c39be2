"""The `small` training on stored features: on an idle machine, and beside as many busy processes as it has cores."""

import contextlib
import statistics
import subprocess
import sys

from common import Row, Timing, logged, random_wav2vec2, recipe, write_noise_corpus

from lebench.jobs.hardware import cores


@contextlib.contextmanager
def busy_cores():
    with contextlib.ExitStack() as stack:
        for _ in range(cores()):
            spinning = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinning.kill)
        yield


def measure(work):
    corpus = write_noise_corpus(work / "corpus", {"train": 300, "dev": 10, "test": 10})
    shallow = random_wav2vec2(work / "shallow", num_hidden_layers=1, intermediate_size=32, conv_dim=[32] * 7)
    (work / "steps.yaml").write_text("log_interval: 1\nmax_epoch: 1\n")
    options = ["--corpus", corpus, "--ssl", shallow, "--preset", "small", "--train-config", work / "steps.yaml"]
    options += ["--ngpu", 0]

    def step(tag, *more):
        recipe("template", work, *options, "--tag", tag, *more)
        return Timing(statistics.mean(logged("train_time", work / "exp" / tag)[1:]))

    idle, loading = step("idle"), statistics.mean(logged("iter_time", work / "exp/idle")[1:])
    yield Row("Step on stored features, `small`", idle, None, f"loading is {loading / idle.seconds:.0%} of it")
    yield Row("That recipe, run again", recipe("template", work, *options, "--tag", "idle"))
    with busy_cores():
        ours = step("busy", "--stop-stage", 4)
        one_thread = step("one", "--stop-stage", 4, "--cmd", "run.pl --num-threads 1")
    yield Row("That step on busy cores", ours, one_thread, "the peer is the same with one thread")
