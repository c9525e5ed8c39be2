"""A key of a config takes effect, or is refused before any work."""

import shutil

import pytest
import spoken_commands
from in_process import parse_recipe_options, run_steps
from support import ROOT, write_files

from lebench.errors import UserError
from lebench.stages.option_reading import experiment_of

ENCODER = "facebook/wav2vec2-base-960h"
BASELINE = {"task": "asr"}
FROZEN = {"task": "asr", "ssl": ENCODER}
FINE_TUNED = FROZEN | {"finetune": True}
WHISPER = {"task": "asr", "system": "pretrained", "model": "openai/whisper-tiny"}


def check_config(directory, options, overrides):
    experiment = experiment_of(parse_recipe_options(directory, directory, config_overrides=overrides, **options))
    experiment.check_config()
    return experiment


@pytest.mark.parametrize(
    ("options", "overrides", "message"),
    [
        (BASELINE, "augment.speeds=[0.9, 1.1]", "augment.speeds would have no effect"),
        (FROZEN, "optim2_conf.lr=0.1", "would have no effect"),
        (FROZEN, "frontend_conf.dropout=0.2", "would have no effect"),
        (FROZEN, "features.num_mel_bins=40", "would have no effect"),
        (FROZEN, "preencoder=linear", "would have no effect"),
        (FROZEN | {"layer": "weighted"}, "normalize=global_mvn", "would have no effect"),
        (BASELINE, "batch_size=4", "batch_type is length"),
        (BASELINE, "search.penalty=1", "best path"),
        (BASELINE, "specaug_conf.time_warp_window=9", "apply_time_warp is false"),
        ({"task": "classify"}, "encoder.lr=0.1", "--finetune true"),
        (WHISPER, "search.num_beams=0", "positive integer"),
        (BASELINE, "wizard_turns=true", "--task slu"),
        (BASELINE, "pretraining.mask_prob=0.5", "--adapt ssl"),
        (BASELINE, "early_stopping_criterion=[valid, acc, max]", "no patience"),
        (FINE_TUNED, "decoder=transformer", "no decoder"),
        (FINE_TUNED, "specaug_conf.apply_time_warp=false", "no specaug"),
        (FINE_TUNED, "use_adapter=true", "use_adapter is not supported"),
        (BASELINE, "use_tensorboard=true", "needs tensorboard"),
        (BASELINE, "exclude_weight_decay=true", "not supported"),
        (BASELINE, "token_type=char", "not supported"),
        (BASELINE, "noise_scp=noise.scp", "not supported"),
        (BASELINE, "iterator_type=chunk", "not supported"),
        (BASELINE, "decoder=transducer", "cannot decode"),
        (BASELINE, "batch_type=folded", "fold_length"),
        (BASELINE, "freeze_param=[encodr]", "no part of the model"),
        (BASELINE, "init_param=[absent.pth]", "does not exist"),
        (BASELINE, "features.mel_bins=40", "has no option mel_bins"),
        (BASELINE, "normalize_conf.norm_var=true", "no key normalize_conf.norm_var"),
        (BASELINE, "model_conf.ctc_weight=0", "search.ctc_weight must be 0"),
        (FINE_TUNED, "best_model_criterion=[[valid, acc, max]]", "this model reports"),
        (FINE_TUNED, "augment.speed=[0.9]", "no key augment.speed"),
        (FINE_TUNED, "frontend_conf.layer=3", "no key frontend_conf.layer"),
        (FINE_TUNED, "optim2_conf.learning_rate=0.1", "learning_rate"),
        ({"task": "classify"}, "margin=0.3", "--task verify"),
        ({"task": "verify"}, "chosen_by=uar", "--task classify"),
        ({"task": "classify", "ssl": ENCODER}, "features.dither=0", "would have no effect"),
        ({"task": "emotion"}, "window_seconds=7", "no --ssl"),
        ({"task": "asr", "system": "hybrid"}, "ivectors.size=10", "ivectors.enabled is false"),
        (WHISPER, "search.length_penalty=2", "num_beams"),
        (WHISPER, "search.language=en", "--lang"),
        (WHISPER, "search.beam_size=2", "not a setting"),
    ],
)
def test_key_without_effect_is_refused(tmp_path, options, overrides, message):
    with pytest.raises(UserError, match=message):
        check_config(tmp_path, options, overrides)


@pytest.mark.parametrize(
    ("options", "overrides"),
    [
        (FINE_TUNED, "augment.speeds=[0.9, 1.1]"),
        (BASELINE, "use_adapter=false\ninit=none\nnum_att_plot=0\nfreeze_param=[encoder]"),
        (BASELINE, "batch_type=sorted\nbatch_size=4"),
        (WHISPER, "search.num_beams=3\nsearch.length_penalty=2\nsearch.condition_on_prev_tokens=false"),
    ],
)
def test_effective_key_is_accepted(tmp_path, options, overrides):
    experiment = check_config(tmp_path, options, overrides)
    assert experiment.config != experiment.preset


def test_key_added_to_a_recipes_preset_is_checked(tmp_path):
    shutil.copytree(ROOT / "egs/template/conf", tmp_path / "conf")
    with (tmp_path / "conf/asr_small_baseline.yaml").open("a") as config:
        config.write("augment: {speeds: [0.9]}\n")
    with pytest.raises(UserError, match=r"augment\.speeds would have no effect"):
        check_config(tmp_path, BASELINE | {"recipe_dir": tmp_path}, "")


def test_equal_numbers_are_one_setting(tmp_path):
    write_files(tmp_path, **{"same.yaml": "grad_clip: 5.0"})
    preset, overridden = (check_config(tmp_path, BASELINE, overrides) for overrides in ("", "grad_clip=5.0"))
    assert (overridden.folder, overridden.config.digest) == (preset.folder, preset.config.digest)
    assert check_config(tmp_path, BASELINE | {"train_config": tmp_path / "same.yaml"}, "").folder == preset.folder


def test_model_is_not_stale_when_a_number_is_written_otherwise(tmp_path):
    corpus = spoken_commands.synthesise(tmp_path / "corpus", repeats=1)
    times = set()
    for overrides in ("weight_decay=0", "weight_decay=0.0"):
        directory, _ = run_steps(tmp_path, corpus, max_epoch=1, test_sets="dev", config_overrides=overrides)
        times.add((directory / "models/model1.safetensors").stat().st_mtime_ns)
    assert len(times) == 1
