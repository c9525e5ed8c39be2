"""The words by which a table tells one kind of system from another."""

import re
from collections.abc import Collection

from lebench.results.record import VARIANT_MARK, Result, Scored, is_trained

_UNTRAINED = {"pretrained": "off the shelf", "external": "external output"}
_DIGEST = re.compile(r"[0-9a-f]{6}(-\d+)?")


def system_words(run: Scored, neighbours: Collection[str], is_in_paper_table: bool) -> str:
    """`neighbours` are the kinds of system in its table. In the paper's tables, a title says which are hybrid."""
    options = run.result["options"]
    system = options["system"]
    if not is_trained(run.result):
        return _UNTRAINED[system]
    if system == "hybrid" and is_in_paper_table:
        return ""
    words = []
    # The same model may stand in the table as a whole recogniser.
    if "pretrained" in neighbours and run.result["encoder"] and not options["finetune"]:
        words.append("frozen encoder")
    if "hybrid" in neighbours:
        words.append("end-to-end" if system == "e2e" else system)
    if language_model := run.score.get("language_model"):
        words.append(f"LM {language_model['name']}")
    return ", ".join(words)


def _latest_searches(result: Result) -> list[dict | None]:
    return [score.get("search") for label, score in result["scores"].items() if VARIANT_MARK not in label]


def decoding_words(run: Scored) -> str:
    """An earlier decoding with another search needs none, since its settings are among those that differ."""
    suffix = run.label.partition(VARIANT_MARK)[2]
    if "trials" in run.score:  # its column names them
        return ""
    if run.score.get("search") not in (None, *_latest_searches(run.result)):
        return ""
    return "earlier decoding" if _DIGEST.fullmatch(suffix) else suffix
