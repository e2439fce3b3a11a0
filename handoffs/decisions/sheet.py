"""The decision as the page sends it: one form for each option."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, QueryDict

from accounts.refusal import Refused
from handoffs.cases.case import Case
from handoffs.decisions.call_form.edits import checked, form_for
from handoffs.decisions.call_form.field import Field
from handoffs.decisions.decide import LONGEST_TEXT, Decision
from handoffs.decisions.options import Option, options_for
from handoffs.decisions.outcome import Difference, differences, held_schema
from workflows.agent.ask_person import best_guess_of
from workflows.graph.fields import InputField
from workflows.lib.values import BadJson, Json, as_text, canonical, clean_text, parse_json
from workflows.resources.forms import FieldsForm

_TEXT_IS = {"supply": "result", "finish": "output"}


@dataclass(frozen=True)
class Sheet:
    """What was typed under the other options is sent along, so that a refusal loses none of it."""

    case: Case
    sent: QueryDict
    options: list[Option]
    call: Field | None
    answers: FieldsForm

    @classmethod
    def of(cls, request: HttpRequest, case: Case) -> "Sheet":
        sent, held = request.POST, case.held
        fields = [InputField.model_validate(field) for field in case.pause.form or ()]
        answers = FieldsForm.of(request, fields, is_sent=sent.get("action") == "finish")
        kept = {one.name: sent[one.html_name] for one in answers if one.html_name in sent}
        answers.initial = case.partly_read | kept
        call = form_for(held_schema(case), held.plan.arguments, sent) if held and not held.started else None
        return cls(case, sent, options_for(case), call, answers)

    @property
    def chosen(self) -> Option:
        return next((one for one in self.options if one.action == self.sent.get("action")), self.options[0])

    @property
    def best_guess(self) -> str:
        return best_guess_of(self.case.held) if "supply" in self.case.pause.choices else ""

    @property
    def forms(self) -> list[tuple[Option, str]]:
        return [(one, self._text_of(one)) for one in self.options]

    @property
    def typed(self) -> list[tuple[str, Any]]:
        """All that the operator wrote, for when there is no form left to show it in."""
        texts = [(option.label, text) for option, text in self.forms]
        answers = [(str(one.label), self.sent.get(one.html_name, "")) for one in self.answers]
        wrong = [(one.label, one.text) for one in self.call.walk() if one.error] if self.call else []
        return [(label, text) for label, text in (*texts, *answers, *wrong) if text]

    @property
    def changes(self) -> list[Difference]:
        return differences(self.call.shape.root, self.call.was, self.call.value) if self.call else []

    def decision(self) -> Decision:
        option = self.chosen
        if option.action != self.sent.get("action"):
            raise Refused("Choose one of the decisions below.")
        text = clean_text(self._text_of(option)).replace("\r\n", "\n").strip()
        fields: Json = {_TEXT_IS.get(option.action, "guidance"): text}
        if option.action == "supply" and "found" in self.sent:
            fields = {"result": self._found()}
        elif option.needs_text and not text:
            raise Refused(f"Fill in “{option.prompt}” first.")
        if option.action == "finish" and self.answers.fields:
            if not self.answers.is_valid():
                raise Refused("Correct the marked fields first.")
            fields["output"] = self.answers.answers()
        if option.action == "approve" and self.call:
            arguments = checked(self.call)
            fields["arguments"] = None if canonical(arguments) == canonical(self.call.was) else arguments
        if any(len(as_text(value)) > LONGEST_TEXT for value in fields.values()):
            raise Refused(f"That is too long. Shorten it to {LONGEST_TEXT:,} characters.")
        if (teaches := option.teaches and "save_as_lesson" in self.sent) and not text:
            raise Refused("Write the guidance that the lesson should hold, or untick “Save as a lesson”.")
        needed = {"yes": True, "no": False}.get(str(self.sent.get("needed")))
        return Decision(action=option.action, needed=needed, save_as_lesson=teaches, **fields)

    def _text_of(self, option: Option) -> str:
        return str(self.sent.get("text" if option.action == self.sent.get("action") else f"text-{option.action}", ""))

    def _found(self) -> Any:
        """The result of a look-up, with its types as the tool gave them."""
        try:
            if (found := parse_json(str(self.sent["found"]))) is not None:
                return found
        except BadJson:
            pass
        raise Refused("That result could not be read. Look it up again.")
