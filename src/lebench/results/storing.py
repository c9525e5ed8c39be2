"""Writing a result, whose scores may come from several runs of one experiment."""

import json
from pathlib import Path

from lebench.jobs.ownership import write_own
from lebench.results.comparability import why_not_comparable
from lebench.results.identity import chose_settings, identity_of
from lebench.results.record import RESULT_FILE, RESULT_FORMAT, RESULTS_PAGE, Result
from lebench.results.tables import results_page


def standing_alone(result: Result) -> Result:
    """Give each score what it owes to the options of its run, so that it can stay when a later run has others."""
    for score in result["scores"].values():
        score["identity"] = identity_of(result, score)
        score["chose_settings"] = chose_settings(result, score)
        score["not_comparable"] = why_not_comparable(result, score)
    return result


def write_result(folder: Path, result: Result) -> list[Path]:
    stored = {key: value for key, value in result.items() if key != "folder"} | {"format": RESULT_FORMAT}
    write_own(folder / RESULT_FILE, json.dumps(stored, ensure_ascii=False, indent=2) + "\n")
    write_own(folder / RESULTS_PAGE, results_page(result))
    return [folder / RESULT_FILE, folder / RESULTS_PAGE]
