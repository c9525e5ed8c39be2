"""The text that a model learns, which is that of the profile's version that it was first trained under."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from lebench.data.textfile import read_keyed, write_keyed
from lebench.experiments.sets import Set
from lebench.experiments.training import Training
from lebench.jobs import fingerprint
from lebench.jobs.steps import Plan, Step
from lebench.tasks.task import TextTask


class LearnsText(Training):
    task: TextTask

    @property
    def learnt_sets(self) -> list[Set]:
        """Those whose text shapes the model."""
        return [self.train, self.valid]

    def _write_text(self, of: Set, scratch: Path) -> None:
        transcripts = read_keyed(self.task.references(of.data))
        write_keyed(scratch / "text", {key: self.task.training_text(line) for key, line in transcripts.items()})

    def _text_step(self, of: Set, version: int) -> Step:
        inputs = {"text": fingerprint.of_file(self.task.references(of.data))}
        view, name = of.at_speed(1).view, self.task.text_id(version)
        step = Step(f"Normalising the text of {of.name}", 2, view / name, inputs)
        if version == self.task.normaliser.version:
            return step
        # A recipe that was moved has its earlier text under another view.
        earlier = (replace(step, folder=other / name) for other in sorted(view.parent.glob("*")))
        return next((each for each in earlier if not each.why_to_run()), step)

    @cached_property
    def profile_version(self) -> int:
        """An earlier version's text cannot be made again, so it serves only while its transcripts are the same."""
        present = self.task.normaliser.version
        stored = self.stored_edition("profile") or present
        if stored == present or any(self._text_step(each, stored).why_to_run() for each in self.learnt_sets):
            return present
        return stored

    @property
    def text_id(self) -> str:
        return self.task.text_id(self.profile_version)

    def editions(self) -> dict[str, int]:
        return {"profile": self.profile_version}

    def earlier_editions(self) -> list[str]:
        normaliser = self.task.normaliser
        is_earlier = self.text_id != self.task.text_id(normaliser.version)
        return [f"the text profile {normaliser.id_at(self.profile_version)}"] if is_earlier else []

    def text_file(self, of: Set) -> Path:
        """The targets of one of the `learnt_sets`."""
        if self.profile_version == self.task.normaliser.version:
            return of.at_speed(1).view / self.text_id / "text"
        return self._text_step(of, self.profile_version).folder / "text"

    def present_text_file(self, of: Set) -> Path:
        """Any set's text, under the profile as it is now. It is made when it is first needed."""
        step = self._text_step(of, self.task.normaliser.version)
        step.publish(partial(self._write_text, of))
        return step.folder / "text"

    def text_file_as_trained(self, of: Set) -> Path:
        """Any set's text under the model's own version of the profile, if that is still at hand."""
        step = self._text_step(of, self.profile_version)
        return self.present_text_file(of) if step.why_to_run() else step.folder / "text"

    def text_plan(self) -> Plan:
        for each in self.learnt_sets:
            step = self._text_step(each, self.profile_version)
            yield step, partial(step.run, partial(self._write_text, each))
