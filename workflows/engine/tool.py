"""A tool as the engine calls it, whether an action, a block or a skill made it."""

from collections.abc import Callable, Collection, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

from jsonschema.exceptions import best_match

from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.tool_values import ToolValues
from workflows.graph.file import Effect
from workflows.lib.arguments import without_inputs
from workflows.lib.documents.errors import BadInput
from workflows.lib.result import Result
from workflows.lib.schema import CannotCheck, validation_errors
from workflows.lib.values import Json, in_words, shorten

Send = Callable[[Json, str], Coroutine[Any, Any, Result]]


@dataclass(frozen=True)
class Tool:
    """`send` gets the arguments and a key that is the same each time that one call is sent.

    `pretend` gives the result of a write in a test run. A tool with a `workflow` is not sent, but run as a child.
    One with a `skill` is not sent either: that skill carries it out.

    `send_in_run` gives the `send` for one call of a run, if that depends on what the run has done so far.
    """

    name: str
    description: str
    effect: Effect
    parameters: Json
    send: Send
    pretend: Callable[[Json], Any] = lambda _arguments: "Done. (This is a test run, so nothing was really changed.)"
    workflow: str = ""
    only_pretends: bool = False
    skill: str = ""
    send_in_run: Callable[[ActiveRun, Call], Send] | None = None
    may_be_blank: Collection[str] = ()  # required inputs for which a blank means something, such as an empty cell
    values: ToolValues = field(default_factory=ToolValues)  # which inputs are money or dates
    limit_currency: Mapping[str, str] = field(default_factory=dict)  # by input, if its approval limit names one
    fixed: Mapping[str, Any] = field(default_factory=dict)  # inputs that `fixed_inputs.fill_fixed` fills in

    def definition(self) -> Json:
        """The name, description and parameters that the model is sent."""
        offered = without_inputs(self.values.schema_for(self.parameters, is_form=False), self.fixed)
        parameters = {"type": "object", "properties": {}, **offered}
        return {"name": self.name, "description": self.description, "parameters": parameters}

    @property
    def form_schema(self) -> Json:
        """The inputs as an operator is asked for them."""
        return without_inputs(self.values.schema_for(self.parameters, is_form=True), self.fixed)

    def argument_error(self, arguments: Json) -> str:
        """Why the arguments do not fit the tool's schema or cannot be checked, or "" if they fit."""
        try:
            error = best_match(validation_errors(self.values.for_service(arguments), self.parameters))
        except (CannotCheck, BadInput) as reason:
            return str(reason)
        if error is None:
            return ""
        place = " › ".join(in_words(str(part)) for part in error.absolute_path)
        message = self.values.describe_misfit(error, arguments) or error.message
        return shorten(f"{place}: {message}." if place else f"{message}.", 400)


async def never_sent(_arguments: Json, _key: str) -> Result:
    """A placeholder `send` for the tools that the engine itself carries out."""
    raise NotImplementedError
