"""The model card of an export, in the layout of Hugging Face's hub."""

from collections.abc import Sequence

import yaml

from lebench.results.formats import markdown_text
from lebench.results.record import Result
from lebench.results.tables import results_page
from lebench.tasks.registry import TASKS


def model_card(result: Result, hub_id: str | None, remarks: Sequence[str]) -> str:
    """`hub_id` is that of the encoder which the model was built on, if it is the hub's."""
    metadata = {"language": result["options"].get("lang", "fr"), "library_name": "lebench"}
    metadata |= {"base_model": hub_id} if hub_id else {}
    training = result["corpus"]["sets"][result["options"]["train_set"]]
    hours = format(training["hours"], ",.0f" if training["hours"] >= 100 else ".3g")
    title, _, scores = results_page(result).partition("\n")
    paragraphs = [
        f"---\n{yaml.safe_dump(metadata)}---",
        title,
        f"A model for {TASKS[result['task']].title}, trained with lebench {result['versions']['lebench']} on "
        f"{hours} hours of {markdown_text(result['corpus']['name'])}. "
        "It was measured only on the sets below, and may do much worse on other speech. "
        "The licences of the corpus and of the encoder may limit its use.",
        "## Use",
        "Install that release of lebench or a later one, then run this in the model's folder:",
        "```sh\nlebench predict . recording.wav\n```",
        *map(markdown_text, remarks),
        "`resolved.yaml` has the settings that it was trained with, and `result.json` has its scores as data.",
        "## Scores",
        scores.strip(),
    ]
    return "\n\n".join(paragraphs) + "\n"
