from collections.abc import Iterator, Sequence
from typing import Any

from workflows.blocks.block import Done, Named
from workflows.blocks.fallible import FAILED
from workflows.blocks.prompted import TEXT_IS_DATA, Prompted
from workflows.engine.active import ActiveRun
from workflows.graph.fields import InputField
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.llm.structured import Misfit, object_with, shape_of

NOT_SURE = Named("not_sure", "Not sure")


class Class(Settings):
    name: str = setting("", "Name", widget="line", placeholder="Ready to buy", most=80)
    description: str = setting("", "What belongs in it", widget="line", placeholder="Optional", most=1000)


class Classify(Prompted):
    type_name = "classify"
    label = "Classify"
    explanation = "A model sorts a text into one of your classes. Each has its own path, and so has “Not sure”."
    icon = "tags"
    group = "AI"
    palette_order = 90
    shows_output = True
    initial = {"classes": [{"name": "", "description": ""}, {"name": "", "description": ""}]}

    classes: list[Class] = setting([], "Classes", "A text that fits none of them takes the path “Not sure”.", most=30)

    def briefing(self, active: ActiveRun) -> str:
        listed = [f"- {one.name.strip()}: {one.description.strip()}".removesuffix(": ") for one in self.classes]
        return "\n".join(
            [
                "Sort the text into exactly one of these classes.",
                *listed,
                f"- {NOT_SURE.label}: none of them clearly fits",
                "",
                TEXT_IS_DATA,
                'Reply with JSON alone: {"reason": "one short sentence", "class": "the name of the class"}',
            ]
        )

    def shape(self) -> Json:
        return shape_of({"reason": {"type": "string"}, "class": {"type": "string", "enum": self._names()}})

    def read(self, answer: str, text: str) -> Done:
        if way := self._way_called(answer):
            return _leaving_by(way, "")
        found = object_with(["class"], answer)
        if way := self._way_called(said := as_text(found["class"])):
            return _leaving_by(way, shorten(as_text(found.get("reason")), 1000))
        raise Misfit(f"“{shorten(said, 80)}” is not one of: {', '.join(self._names())}.")

    def give_up(self, misfit: Misfit) -> Done:
        return _leaving_by(NOT_SURE, f"The model named none of the classes, even after it was corrected. {misfit}")

    def answer_form(self) -> Sequence[InputField]:
        choice = InputField(name="Class", kind="choice", options=self._names())
        return (choice, InputField(name="Reason", required=False))

    def answered(self, output: Any) -> Done:
        return _leaving_by(self._way_called(output["class"]) or NOT_SURE, output["reason"] or "A person chose it.")

    def ways(self) -> Sequence[Named]:
        ports = {_port_of(name): name for one in self.classes if key_of(name := one.name.strip()) != NOT_SURE.name}
        return (*(Named(port, name) for port, name in ports.items() if port), NOT_SURE)

    def gives(self) -> Sequence[Named]:
        return (Named("class", "Class"), Named("reason", "Reason"))

    def summary(self) -> str:
        return self.text

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        keys = [key_of(one.name) for one in self.classes]
        if not keys:
            yield Problem("Add the classes to sort into.", setting="classes")
        elif "" in keys:
            yield Problem("Give each class a name, with a letter or a digit in it.", setting="classes")
        elif NOT_SURE.name in keys:
            yield Problem("“Not sure” always has its own path. Remove that class, or rename it.", setting="classes")
        elif twice := next((one for one in self.classes if keys.count(key_of(one.name)) > 1), None):
            yield Problem(f"Two classes are called “{twice.name}”, or nearly. Rename one.", setting="classes")
        yield from super().problems(file)

    def _names(self) -> list[str]:
        return [way.label for way in self.ways()]

    def _way_called(self, name: str) -> Named | None:
        return next((way for way in self.ways() if way.name == _port_of(name)), None)


def _port_of(name: str) -> str:
    """No key ends in _, so a class called Error shares its port with no other."""
    key = key_of(name)[:100]
    return f"{key}_" if key == FAILED.name else key


def _leaving_by(way: Named, reason: str) -> Done:
    return Done({"class": way.label, "reason": reason}, way.name)
