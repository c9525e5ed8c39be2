"""Emotion: ratings of some dimensions, such as arousal, over the time of a recording."""

from collections.abc import Mapping
from typing import Any

from lebench.metrics.metric import StoredScore
from lebench.tasks.task import Task


class EmotionRating(Task):
    name = "emotion"
    title = "ratings over time"
    metric = "ccc"
    paper_table = 5
    only_system = "emotion"

    @classmethod
    def condition(cls, options: Mapping[str, Any], score: StoredScore) -> str:
        return f"{score['dimension']} {score['head']}"
