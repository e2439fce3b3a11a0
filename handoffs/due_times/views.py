from collections.abc import Mapping
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from accounts.access import allow, current_user
from accounts.models import Role, Team
from handoffs.due_times import policy
from handoffs.models import Priority
from handoffs.models.deadline import Deadline, Outcome, WorkingHours
from workflows.lib.timezones import time_zones
from workflows.lib.values import shorten

MAX_MINUTES = 1000 * 60
MAX_HOLIDAYS = 500
_DAYS = list(enumerate(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")))


def _time_field(label: str) -> forms.TimeField:
    return forms.TimeField(label=label, input_formats=["%H:%M"], widget=forms.TimeInput({"type": "time"}, "%H:%M"))


class HoursForm(forms.Form):
    zone = forms.ChoiceField(label="Time zone", choices=lambda: [(tz, tz.replace("_", " ")) for tz in time_zones()])
    days = forms.MultipleChoiceField(
        label="Working days",
        choices=_DAYS,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one day, or no case would ever be due."},
    )
    opens = _time_field("From")
    closes = _time_field("Until")
    holidays = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="One date on each line, as year-month-day: 2027-12-25.",
    )

    @classmethod
    def from_row(cls, row: WorkingHours, sent: Mapping[str, Any] | None) -> "HoursForm":
        return cls(sent, initial=vars(row) | {"days": list(row.days)})

    def clean_holidays(self) -> str:
        typed, days = self.cleaned_data["holidays"].replace(",", " ").split(), set()
        if len(typed) > MAX_HOLIDAYS:
            raise forms.ValidationError(f"There can be at most {MAX_HOLIDAYS} holidays. Take out those that are past.")
        for text in typed:
            try:
                days.add(date.fromisoformat(text).isoformat())
            except ValueError:
                raise forms.ValidationError(f"“{shorten(text, 30)}” is not a date. Write it like 2027-12-25.") from None
        return "\n".join(sorted(days))

    def to_model(self) -> WorkingHours:
        return WorkingHours(pk=1, **self.cleaned_data | {"days": "".join(sorted(set(self.cleaned_data["days"])))})


def _positive_int_field() -> forms.IntegerField:
    wanted = "Give a whole number, 1 or more."
    return forms.IntegerField(min_value=1, error_messages=dict.fromkeys(("required", "invalid", "min_value"), wanted))


def _minutes_or_hours_field() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(choices=[(1, "minutes"), (60, "hours")], coerce=int)


class DeadlineForm(forms.Form):
    due, due_unit = _positive_int_field(), _minutes_or_hours_field()
    team = forms.ModelChoiceField(
        Team.objects.order_by("name"), label="Then escalate to", empty_label="The admins", required=False
    )
    grace, grace_unit = _positive_int_field(), _minutes_or_hours_field()
    outcome = forms.ChoiceField(label="Then", choices=Outcome.choices)
    words = forms.CharField(
        label="Reason to give",
        max_length=500,
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="The requester reads it if the run is cancelled. The agent or the workflow gets it with a rejection.",
    )

    def __init__(self, row: Deadline, sent: Mapping[str, Any] | None) -> None:
        shown = {"team": row.team_id, "outcome": row.outcome, "words": row.words}
        for name, minutes in (("due", row.due_minutes), ("grace", row.grace_minutes)):
            unit = 1 if minutes % 60 else 60
            shown |= {name: minutes // unit, f"{name}_unit": unit}
        super().__init__(sent, initial=shown, prefix=row.get_priority_display().lower())
        self.row = row
        for name, what in (("due_unit", "the due time"), ("grace_unit", "the time after the escalation")):
            self.fields[name].widget.attrs["aria-label"] = f"Unit of {what}"

    def clean(self) -> None:
        typed = self.cleaned_data
        for name in ("due", "grace"):
            if typed.get(name, 0) * typed.get(f"{name}_unit", 0) > MAX_MINUTES:
                self.add_error(name, f"This can be at most {MAX_MINUTES // 60:,} hours.")
        if typed.get("outcome", Outcome.WAIT) != Outcome.WAIT and typed.get("words") == "":
            self.add_error("words", "Write a reason, so that nobody is left wondering what happened.")

    def to_model(self) -> Deadline:
        typed = self.cleaned_data
        return Deadline(
            priority=self.row.priority,
            due_minutes=typed["due"] * typed["due_unit"],
            team=typed["team"],
            grace_minutes=typed["grace"] * typed["grace_unit"],
            outcome=typed["outcome"],
            words=typed["words"],
        )


@allow(Role.ADMIN)
def due_times_page(request: HttpRequest) -> HttpResponse:
    sent = request.POST if request.method == "POST" else None
    hours = HoursForm.from_row(policy.stored_hours(), sent)
    deadlines = [DeadlineForm(policy.deadline_for(priority), sent) for priority in Priority]
    if hours.is_valid() and all(form.is_valid() for form in deadlines):
        policy.set_due_times(hours.to_model(), [form.to_model() for form in deadlines], by=current_user(request))
        messages.success(request, "Saved. Cases that are already open keep their due times.")
        return redirect("deadlines")
    working, now = policy.working_hours(), timezone.now()
    examples = [working.after(now, form.row.due_minutes).astimezone(ZoneInfo(working.zone)) for form in deadlines]
    rows = [(form, f"{due:%a} {due.day} {due:%b, %H:%M %Z}") for form, due in zip(deadlines, examples, strict=True)]
    return render(request, "handoffs/due_times/page.html", {"hours": hours, "rows": rows})
