"""The decision as the page sends it: one form for each option."""

from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpRequest, QueryDict

from accounts.refusal import Refused
from handoffs.cases.case import Case
from handoffs.decisions.answers import AnswerForm
from handoffs.decisions.call_form.edits import build_form, validated_arguments
from handoffs.decisions.call_form.field import CallField
from handoffs.decisions.checks import Unconfirmed
from handoffs.decisions.decide import MAX_TEXT_LENGTH, Decision
from handoffs.decisions.differences import Difference, diff_arguments
from handoffs.decisions.options import Option, options_for, row_changed_under
from handoffs.decisions.outcome import held_tool_schema
from workflows.agent.ask_person import best_guess_of
from workflows.engine.events import Confirmation
from workflows.graph.fields import stored_fields
from workflows.lib.values import BadJson, Json, as_text, canonical, clean_text, key_of, parse_json
from workflows.lib.writing import written
from workflows.models.workspace import current_region

_TEXT_FIELD_BY_ACTION = {"supply": "result", "finish": "output"}
_CONFIRMATIONS: dict[Confirmation, str] = {
    "overwrite": "Write these values all the same, over the change that was made since",
    "sign": "I mean to change the sign",
    "blank": "I mean to send it blank",
}


@dataclass(frozen=True)
class DecisionForm:
    """The forms of all of a case's options. What was typed under each is sent along, so a refusal loses none of it."""

    case: Case
    sent: QueryDict
    options: list[Option]
    call: CallField | None
    answers: AnswerForm

    @classmethod
    def from_request(cls, request: HttpRequest, case: Case) -> "DecisionForm":
        sent, held = request.POST, case.held
        held_values = case.held_text if isinstance(case.held_text, dict) else {}
        known = case.partly_read
        known = replace(known, values=known.values | {key_of(name): _to_edit(it) for name, it in held_values.items()})
        answers = AnswerForm.of(request, stored_fields(case.pause.form), known, is_sent=sent.get("action") == "finish")
        call = None
        if held and not held.started:
            call = build_form(held_tool_schema(case), held.open_arguments, sent, region=current_region())
        return cls(case, sent, options_for(case), call, answers)

    @property
    def chosen(self) -> Option:
        """The option that was submitted, or else the first."""
        return next((option for option in self.options if option.action == self.sent.get("action")), self.options[0])

    @property
    def best_guess(self) -> str:
        """The agent's own guess at the answer to its question, or ""."""
        return best_guess_of(self.case.held) if "supply" in self.case.pause.choices else ""

    @property
    def forms(self) -> list[tuple[Option, str]]:
        """Each option, with the text typed under it."""
        return [(option, self._text_typed_under(option)) for option in self.options]

    def confirmations(self, refusal: Refused | None) -> list[tuple[Confirmation, str, bool]]:
        """What can be ticked under Approve, and whether it is: those that this case, or a refusal, has asked for."""
        asked = {*self._confirmed, refusal.what if isinstance(refusal, Unconfirmed) else ""}
        asked |= {"overwrite"} if row_changed_under(self.case) else set()
        return [(what, words, what in self._confirmed) for what, words in _CONFIRMATIONS.items() if what in asked]

    @property
    def _confirmed(self) -> list[Confirmation]:
        return [what for what in _CONFIRMATIONS if what in self.sent.getlist("confirm")]

    @property
    def typed(self) -> list[tuple[str, Any]]:
        """All that the operator wrote, for when there is no form left to show it in."""
        texts = [(option.label, text) for option, text in self.forms]
        answers = [(label, self.sent.get(field.html_name, "")) for label, field in self.answers.labelled_fields()]
        wrong = [(field.label, field.text) for field in self.call.walk() if field.error] if self.call else []
        return [(label, text) for label, text in (*texts, *answers, *wrong) if text]

    @property
    def changes(self) -> list[Difference]:
        """The operator's edits to the held call's arguments."""
        return diff_arguments(self.call.shape.root, self.call.was, self.call.value) if self.call else []

    def to_decision(self) -> Decision:
        """Validate what was sent for the chosen option and build its Decision, or raise Refused with what to fix."""
        option = self.chosen
        if option.action != self.sent.get("action"):
            raise Refused("Choose one of the decisions below.")
        text = clean_text(self._text_typed_under(option)).replace("\r\n", "\n").strip()
        fields: Json = {_TEXT_FIELD_BY_ACTION.get(option.action, "guidance"): text}
        if option.action == "supply" and "found" in self.sent:
            fields = {"result": self._lookup_result()}
        elif option.needs_text and not text:
            raise Refused(f"Fill in “{option.prompt}” first.")
        if option.action == "finish" and self.answers:
            fields["output"] = self.answers.validated()
        if option.action == "approve" and self.call:
            arguments = validated_arguments(self.call)
            fields["arguments"] = None if canonical(arguments) == canonical(self.call.was) else arguments
        if option.action == "approve":
            fields["confirm"] = self._confirmed
        if any(len(as_text(value)) > MAX_TEXT_LENGTH for value in fields.values()):
            raise Refused(f"That is too long. Shorten it to {MAX_TEXT_LENGTH:,} characters.")
        if (teaches := option.teaches and "save_as_lesson" in self.sent) and not text:
            raise Refused("Write the guidance that the lesson should hold, or untick “Save as a lesson”.")
        needed = {"yes": True, "no": False}.get(str(self.sent.get("needed")))
        return Decision(action=option.action, needed=needed, save_as_lesson=teaches, **fields)

    def _text_typed_under(self, option: Option) -> str:
        name = "text" if option.action == self.sent.get("action") else f"text-{option.action}"
        is_to_correct = option.action == "finish" and self.case.block.is_end and not self.case.pause.form
        return str(self.sent.get(name, _to_edit(self.case.held_text) if is_to_correct else ""))

    def _lookup_result(self) -> Any:
        """Parse the look-up result that the form sent back as JSON, which keeps its types, or raise Refused."""
        try:
            if (found := parse_json(str(self.sent["found"]))) is not None:
                return found
        except BadJson:
            pass
        raise Refused("That result could not be read. Look it up again.")


def _to_edit(held: Any) -> str:
    return held if isinstance(held, str) else written(held, current_region())
