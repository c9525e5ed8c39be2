"""What the tests run in the pretend GPU's process. Each function returns plain values."""

import gc
import os

import numpy as np
import torch
import transformers

from lebench.experiments.transcriber import Request
from lebench.frontend.devices import torch_device
from lebench.frontend.encoder import Encoder
from lebench.frontend.layered import relative_error
from lebench.selftest import extraction, job, recognizers, training
from lebench.selftest.steps import Steps
from lebench.selftest.systems import System
from lebench.systems.pretrained.experiment import off_the_shelf
from lebench.systems.pretrained.models import load
from lebench.systems.seq2seq.fitting import make_fit
from pretend_gpu import install
from pretend_gpu.tensors import OnGpu


def start(with_values=True):
    os.environ["HF_HUB_OFFLINE"] = "1"  # as in a job
    torch.set_num_threads(1)
    install("A100", with_values=with_values)


def _setup(folder, card, precision="auto"):
    OnGpu.gpu.card, OnGpu.gpu.memory = card, 16e9
    return job.prepare(folder, 1, precision, published_sizes=False)


def train_and_search(folder, card, name, recipe):
    setup, system = _setup(folder, card), System.published(name, recipe)
    outcomes = [training.agreement(system, setup, folder, gpus=1)]
    if system.task != "adapt":
        outcomes.append(training.check_search(system, setup, folder))
    return setup.precision, outcomes


def extract(folder, card, family):
    setup = _setup(folder, card)
    return extraction.check_family(family, setup, folder / "encoder")


def check_recognizer(directory, family):
    save_model = {"CTC": recognizers.save_random_ctc_model, "Whisper": recognizers.save_random_whisper}[family]
    return recognizers.check_recognizer(save_model, _setup(directory, "A100"), directory / "recognizer")


def transcribe_with_overflows(directory):
    """Transcribe with a model whose weights overflow fp16, then with one whose logits overflow after the check."""
    _setup(directory, "A100")
    clips, results = [np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)], []
    for weight_scale in (1e7, 1):
        recognizers.save_random_ctc_model(model_directory := directory / str(weight_scale))
        model = transformers.Wav2Vec2ForCTC.from_pretrained(model_directory)
        model.lm_head.weight.data *= weight_scale
        model.save_pretrained(model_directory)
        on_cpu, on_gpu = (load(off_the_shelf(str(model_directory), None, None), Request(gpu), {}) for gpu in (0, 1))
        if fp16_model := on_gpu.precisions.fp16:
            fp16_model.lm_head.bias.data.fill_(torch.inf)
        results.append(
            {"uses_fp16": bool(fp16_model), "matches_cpu": on_gpu.hear(clips, [0]) == on_cpu.hear(clips, [0])}
        )
    return results


def products_in_extraction(folder, family, clips):
    setup = _setup(folder, "A100")
    extraction.check_family(family, setup, folder / "encoder")
    encoder = Encoder(folder / "encoder").to(setup.device).half().freeze()
    OnGpu.gpu.calls.clear()
    encoder([torch.randn(16000 + 300 * n).to(encoder.input_device) for n in range(clips)])
    return OnGpu.gpu.calls["aten.addmm"]


def train_as_transformers_loads(folder):
    transformers.AutoModel.from_pretrained(_setup(folder, "A100").narrow_encoder).to("cuda").train()


def choose_device(folder, card, precision):
    OnGpu.gpu.card = card
    torch_device(gpu=True)
    return _setup(folder, card, precision).precision


def counts_of_a_step(folder, card, utterances, encoder=None):
    """Of the second step of the published fine-tuning: the operators' calls, and the waits for the GPU."""
    setup, gpu = _setup(folder, card), OnGpu.gpu
    steps = Steps(
        System.published("asr_paper_finetune"), encoder or setup.narrow_encoder, setup.device, setup.precision
    )
    batch = steps.batch([1 - 0.01 * number for number in range(utterances)])
    for _ in range(2):
        gpu.calls.clear()
        gpu.waits.clear()
        steps.step(batch)
    return +gpu.calls, +gpu.waits


def fit(folder, name, share_of_activations):
    """With room for the weights and that share of a step's activations: what is kept, and the gradient's error."""
    setup, gpu = _setup(folder, "A100"), OnGpu.gpu
    steps = Steps(System.published(name).narrow(), setup.narrow_encoder, setup.device, "bf16")
    batch, updater = steps.batch([8, 7.5, 7.2, 7]), steps.updater

    def gradient():
        torch.manual_seed(0)
        np.random.seed(0)
        updater.accumulate(updater.model, iter([batch]), 1)
        flat = [weight.grad.cpu().flatten() for weight in updater.weights if weight.grad is not None]
        updater.forget_gradients()
        return flat

    gc.collect()
    gpu.peak = at_rest = gpu.used
    expected, buffers = gradient(), [buffer.cpu() for buffer in updater.model.buffers()]
    gpu.memory = at_rest + share_of_activations * (gpu.peak - at_rest)
    kept = make_fit(updater, [batch])
    assert all(torch.equal(now.cpu(), before) for now, before in zip(updater.model.buffers(), buffers, strict=True))
    return kept, relative_error(gradient(), expected)
