"""A block that reaches another system, and can pretend to until that system is set up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from workflows.blocks.calling import Calling
from workflows.engine.tool import Tool
from workflows.graph.file import Block, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import setting
from workflows.lib.values import Json


class Connecting(Calling):
    sending: Literal["real", "simulated"] = setting(
        "real", "Sending", labels={"real": "Really send it", "simulated": "Only simulate it, for now"}
    )

    @classmethod
    def form_schema(cls) -> Json:
        schema = super().form_schema()
        for name in ("sending", "simulated_reply", "on_failure"):
            if name in schema["properties"]:
                schema["properties"][name] = schema["properties"].pop(name)
        return schema

    def faults(self, file: WorkflowFile) -> Iterator[Problem]:
        """What stops it from really sending."""
        raise NotImplementedError

    def stand_in(self, arguments: Json) -> Any:
        return "Nothing was sent, because this block is only simulated."

    def problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if self.sending == "real":
            yield from self.faults(file)
        else:
            told = "This block is only simulated: it sends nothing. Set it up, then choose “Really send it”."
            yield Problem(told, setting="sending", blocking=False)

    def toolbox(self, block: Block, file: WorkflowFile) -> dict[str, Tool]:
        tools = super().toolbox(block, file)
        if self.sending == "real":
            return tools
        return {name: replace(tool, only_pretends=True, pretend=self.stand_in) for name, tool in tools.items()}
