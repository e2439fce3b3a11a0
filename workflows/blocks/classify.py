from collections.abc import Iterator, Sequence
from typing import Any

from workflows.blocks.block import ERROR_PORT, BlockResult, Outlet
from workflows.blocks.prompted import TEXT_IS_DATA, Prompted
from workflows.engine.active import ActiveRun
from workflows.graph.fields import InputField
from workflows.graph.file import WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.values import Json, as_text, key_of, shorten
from workflows.llm.structured import BadAnswer, object_with, strict_object_schema

NOT_SURE = Outlet("not_sure", "Not sure")


class Class(Settings):
    name: str = setting("", "Name", widget="line", placeholder="Ready to buy", max_length=80)
    description: str = setting("", "What belongs in it", widget="line", placeholder="Optional", max_length=1000)


class Classify(Prompted):
    type_name = "classify"
    label = "Classify"
    explanation = "A model sorts a text into one of your classes. Each has its own path, and so has “Not sure”."
    icon = "tags"
    group = "AI"
    palette_order = 90
    shows_output = True
    initial = {"classes": [{"name": "", "description": ""}, {"name": "", "description": ""}]}

    classes: list[Class] = setting(
        [], "Classes", "A text that fits none of them takes the path “Not sure”.", max_length=30
    )

    def build_instructions(self, active: ActiveRun) -> str:
        listed = [
            f"- {option.name.strip()}: {option.description.strip()}".removesuffix(": ") for option in self.classes
        ]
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
        return strict_object_schema(
            {"reason": {"type": "string"}, "class": {"type": "string", "enum": self._class_names()}}
        )

    def parse_answer(self, answer: str, text: str) -> BlockResult:
        """Leaves by the port of the class that the answer names, bare or in JSON. Raises BadAnswer if it names none."""
        if port := self._port_for_class(answer):
            return _result_for_port(port, "")
        found = object_with(["class"], answer)
        if port := self._port_for_class(said := as_text(found["class"])):
            return _result_for_port(port, shorten(as_text(found.get("reason")), 1000))
        raise BadAnswer(f"“{shorten(said, 80)}” is not one of: {', '.join(self._class_names())}.")

    def on_unusable_answer(self, misfit: BadAnswer) -> BlockResult:
        return _result_for_port(NOT_SURE, f"The model named none of the classes, even after it was corrected. {misfit}")

    def answer_form(self) -> Sequence[InputField]:
        choice = InputField(name="Class", kind="choice", options=self._class_names())
        return (choice, InputField(name="Reason", required=False))

    def result_from_person(self, output: Any) -> BlockResult:
        port = self._port_for_class(output["class"]) or NOT_SURE
        return _result_for_port(port, output["reason"] or "A person chose it.")

    def success_ports(self) -> Sequence[Outlet]:
        names = (option.name.strip() for option in self.classes)
        ports = {_port_name(name): name for name in names if key_of(name) != NOT_SURE.name}
        return (*(Outlet(port, name) for port, name in ports.items() if port), NOT_SURE)

    def success_outputs(self) -> Sequence[Outlet]:
        return (Outlet("class", "Class"), Outlet("reason", "Reason"))

    def summary(self) -> str:
        return self.text or self.look_at

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        keys = [key_of(option.name) for option in self.classes]
        if not keys:
            yield Problem("Add the classes to sort into.", setting="classes")
        elif "" in keys:
            yield Problem("Give each class a name, with a letter or a digit in it.", setting="classes")
        elif NOT_SURE.name in keys:
            yield Problem("“Not sure” always has its own path. Remove that class, or rename it.", setting="classes")
        elif duplicate := next((option for option in self.classes if keys.count(key_of(option.name)) > 1), None):
            yield Problem(f"Two classes are called “{duplicate.name}”, or nearly. Rename one.", setting="classes")
        yield from super().problems(file)

    def _class_names(self) -> list[str]:
        return [port.label for port in self.success_ports()]

    def _port_for_class(self, name: str) -> Outlet | None:
        return next((port for port in self.success_ports() if port.name == _port_name(name)), None)


def _port_name(name: str) -> str:
    """The name of a class's port. No key ends in _, so a class called Error shares its port with no other."""
    key = key_of(name)[:100]
    return f"{key}_" if key == ERROR_PORT.name else key


def _result_for_port(port: Outlet, reason: str) -> BlockResult:
    return BlockResult({"class": port.label, "reason": reason}, port.name)
