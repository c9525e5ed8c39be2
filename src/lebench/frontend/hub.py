"""Download from the Hugging Face hub the files of a model that lebench loads, and no others."""

import glob
import logging
import re
from collections.abc import Sequence
from functools import partial

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import GatedRepoError

from lebench.data.network import HUB_LOGIN_ADVICE, call_with_retries, is_access_denied
from lebench.errors import UserError, summarize_error
from lebench.frontend.kinds import FAIRSEQ_BEST, SPEECHBRAIN_WEIGHTS

log = logging.getLogger(__name__)

_CONFIG_PATTERNS = ["*.json", "*.py", "*.txt", "*.model"]
# Regular expressions, best first. They exclude variants such as `model.fp32-00001-of-00002.safetensors`.
_SHARD_SUFFIX = r"(-\d+-of-\d+)?"
_TRANSFORMERS_WEIGHTS = (
    rf"model{_SHARD_SUFFIX}\.safetensors",
    rf"pytorch_model{_SHARD_SUFFIX}\.bin",
    re.escape(SPEECHBRAIN_WEIGHTS),
)
_FAIRSEQ_WEIGHTS = (re.escape(FAIRSEQ_BEST), r"[^/]+\.pt")


def _select_weights(filenames: Sequence[str], fairseq_only: bool) -> list[str]:
    has_transformers_model = "config.json" in filenames and not fairseq_only
    for pattern in (*(_TRANSFORMERS_WEIGHTS if has_transformers_model else ()), *_FAIRSEQ_WEIGHTS):
        if matches := [filename for filename in filenames if re.fullmatch(pattern, filename)]:
            return matches
    return []


def _download_snapshot(hub_id: str, revision: str | None, fairseq_only: bool) -> None:
    repository = HfApi().model_info(hub_id, revision=revision, timeout=20)
    weights = _select_weights([file.rfilename for file in repository.siblings or ()], fairseq_only)
    # The weights come last, so that a snapshot which has them is complete.
    for patterns in (_CONFIG_PATTERNS, [glob.escape(filename) for filename in weights]):
        if patterns:
            snapshot_download(hub_id, revision=revision, allow_patterns=patterns)


def download_model(hub_id: str, revision: str | None, fairseq_only: bool = False) -> None:
    """Download a model into the hub's cache. With `fairseq_only`, take its fairseq checkpoint as the weights."""
    log.info("Downloading %s", hub_id)
    try:
        call_with_retries(partial(_download_snapshot, hub_id, revision, fairseq_only))
    except GatedRepoError:
        raise UserError(
            f"{hub_id} is a gated repository. Accept its terms at https://huggingface.co/{hub_id}, "
            f"{HUB_LOGIN_ADVICE}, and run again"
        ) from None
    except Exception as error:  # the hub's client raises its own errors, httpx's and OSError
        if is_access_denied(error):
            raise UserError(
                f"{hub_id} is not a directory, and the hub has no such repository, or denies you access to it "
                f"({summarize_error(error)}). Check the name; if the repository is private or gated, {HUB_LOGIN_ADVICE}"
            ) from None
        fetch_command = f"lebench fetch {hub_id}" + (f" --revision {revision}" if revision else "")
        if fairseq_only:
            raise UserError(
                f"--adapt ssl needs the fairseq checkpoint of {hub_id}, which could not be downloaded "
                f"({summarize_error(error)}). Run `{fetch_command} --adapt ssl` where there is a network"
            ) from None
        raise UserError(
            f"{hub_id} is not a directory, is not in the hub's cache and could not be downloaded "
            f"({summarize_error(error)}). If the name is right, run `{fetch_command}` where there is a network"
        ) from None
