"""One call of a tool, as a run's state knows it, and what makes two calls the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from workflows.engine.events import CallFinished, CallPlanned, Confirmation
from workflows.lib.arguments import without_arguments
from workflows.lib.money import Money
from workflows.lib.values import Json, canonical

_DECIMAL = re.compile(r"(-?[0-9]+)\.([0-9]*?)0*")


@dataclass
class Call:
    """`plan` holds the arguments as a person left them, if one edited them."""

    plan: CallPlanned
    number: int
    approved: bool = False  # until it is sent, which spends the approval
    was_approved: bool = False  # before it was first sent
    proposed: Json | None = None  # its arguments before a person edited them
    confirmed: Sequence[Confirmation] = ()  # by the person who approved it
    reread: dict[str, str] | None = None  # the row from which its block worked it out again
    started: bool = False  # a write was sent; until `end` says otherwise, its outcome is unknown
    key: str = ""  # the Idempotency-Key that it was sent with, if that is an earlier call's
    held_as: str = ""  # the trigger that last held it for a person
    held_because: str = ""  # the reason that the person was given
    abandoned: str = ""
    is_second_try: bool = False  # a read timed out, and if it does so again a person is asked
    has_child: bool = False  # the tool is a workflow, and its run has been started
    end: CallFinished | None = None
    inner: list["Call"] = field(default_factory=list)  # those planned `within` it
    stands_in_for: "Call | None" = field(default=None, repr=False, compare=False)  # if it is a fallback
    has_note: bool = False  # a person let it go on, with edits or words that the agent has still to read
    is_of_other_item: bool = False  # made for an item of a For each other than the run that now reads it
    is_after_restore: bool = False  # its run came from a backup, and may have made it since
    change_wanted: str | None = None  # the requester did not confirm it, and these are their words, if any
    refused_by: list[str] = field(default_factory=list)  # the business rules that refused it
    broken: set[str] = field(default_factory=set)  # the business rules for which it is with a person
    overruled: set[str] = field(default_factory=set)  # those that a person set aside for it, with these arguments
    watched: set[str] = field(default_factory=set)  # those that only watch, and have recorded it
    _signature: str = field(default="", repr=False, compare=False)

    @property
    def signature(self) -> str:
        """The same for calls that ask a tool for the same thing, however their values are spelled."""
        self._signature = self._signature or _signature_of(self.plan.tool, self.plan.arguments)
        return self._signature

    @property
    def exactly(self) -> str:
        """The same only for calls of one tool whose inputs are the very same."""
        return f"{self.plan.tool} {canonical(self.plan.arguments)}"

    @property
    def asked_as(self) -> str:
        """Its signature before a person changed it. Empty if nobody did."""
        before = "" if self.proposed is None else _signature_of(self.plan.tool, self.proposed)
        return "" if before == self.signature else before

    @property
    def open_arguments(self) -> Json:
        """Its arguments less the fixed inputs: all that a model is shown of them."""
        return without_arguments(self.plan.arguments, self.plan.fixed or ())

    @property
    def took_effect(self) -> bool:
        """Whether it is a write that was made, or that a test run pretended to make."""
        return self.plan.effect != "read" and self.end is not None and self.end.outcome in ("ok", "supplied")

    @property
    def changed_something(self) -> bool:
        return self.took_effect and self.end is not None and not self.end.simulated

    @property
    def child_may_have_acted(self) -> bool:
        return self.has_child and self.plan.effect != "read"

    @property
    def is_in_doubt(self) -> bool:
        """Whether the call may have made a change whose outcome nobody knows."""
        return self.end.outcome == "unknown" if self.end else self.started or self.child_may_have_acted

    @property
    def may_have_been_made_unseen(self) -> bool:
        """Whether a person was asked about it after a restore and had it neither made nor answered."""
        was_dropped = self.end is not None and self.end.outcome in ("skipped", "rejected")
        return self.is_after_restore and bool(self.held_as) and was_dropped

    @property
    def values(self) -> set[str]:
        """Each of its inputs with its value, as signatures: what it has in common with another call of its tool."""
        return {_signature_of(self.plan.tool, {name: value}) for name, value in self.plan.arguments.items()}

    def with_original(self) -> list["Call"]:
        """This call and, if it is a fallback, the one whose work it does."""
        return [self, self.stands_in_for] if self.stands_in_for else [self]

    def answers_for(self, signature: str) -> bool:
        """Whether this call is what became of a request with that signature: as it stood, edited, or by a fallback."""
        return any(signature in (call.signature, call.asked_as) for call in self.with_original())

    def plan_again(self, plan: CallPlanned) -> None:
        """Takes the plan that has the fixed inputs which the first one lacked."""
        self.plan, self._signature = plan, ""

    def edit(self, arguments: Json) -> None:
        self.proposed = self.plan.arguments if self.proposed is None else self.proposed
        self.plan, self._signature = replace(self.plan, arguments=arguments), ""


def add_if_succeeded(by_tool: dict[str, list[Call]], call: Call) -> None:
    """Lists a call that has succeeded under its tool, and a fallback under the tool that it replaced too."""
    if call.end and call.end.outcome in ("ok", "supplied"):
        for alias in call.with_original():
            by_tool.setdefault(alias.plan.tool, []).append(call)


def _signature_of(tool: str, arguments: Json) -> str:
    return f"{tool} {canonical(_normalized(arguments))}"


def _normalized(value: Any) -> Any:
    """The value without nulls, outer spaces or a number's spelling: 40, 40.0 and "40.00" are one. "007" is not 7."""
    if isinstance(value, dict):
        # Beside money in EUR, "eur" only repeats its currency.
        codes = {money.currency for part in value.values() if (money := Money.from_json(part))}
        given = {name: part for name, part in value.items() if part is not None}
        return {name: _normalized(_as_code(part, codes)) for name, part in given.items()}
    if isinstance(value, list):
        return [_normalized(part) for part in value]
    if isinstance(value, bool) or value is None:
        return value
    text = str(value).strip()
    return f"{found[1]}.{found[2]}".rstrip(".") if (found := _DECIMAL.fullmatch(text)) else text


def _as_code(value: Any, codes: set[str]) -> Any:
    return code if codes and isinstance(value, str) and (code := value.strip().upper()) in codes else value
