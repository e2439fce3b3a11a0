"""A schedule's timing as drop-downs."""

from collections.abc import Mapping
from datetime import time
from typing import Any

from django import forms

from workflows.lib.zones import time_zones
from workflows.starts.timing import DAYS, INTERVALS, REPEATS, WEEKDAYS, Timing


def _number(label: str, choices: Mapping[int, str]) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(label=label, choices=list(choices.items()), coerce=int)


class TimingForm(forms.Form):
    repeat = forms.ChoiceField(label="Repeat", choices=list(REPEATS.items()))
    interval = _number("Every", {n: f"{n} minutes" if n > 1 else "minute" for n in INTERVALS})
    past = _number("Minutes past the hour", {n: str(n) for n in range(0, 60, 5)})
    weekday = _number("Day of the week", WEEKDAYS)
    day = _number("Day of the month", DAYS)
    at = forms.TimeField(label="Time of day", required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    zone = forms.ChoiceField(label="Time zone", choices=lambda: [(one, one.replace("_", " ")) for one in time_zones()])

    @classmethod
    def of(cls, timing: Timing | None, sent: Mapping[str, Any] | None = None) -> "TimingForm":
        shown = timing or Timing()
        form = cls(sent, initial=vars(shown) | {"at": time(shown.hour, shown.minute), "past": shown.minute})
        if timing is None and sent is None:
            form.fields["zone"].widget.attrs["data-local-zone"] = True
        return form

    def clean_at(self) -> time:
        at: time | None = self.cleaned_data["at"]
        if at is None and self.cleaned_data.get("repeat") not in ("minutes", "hourly"):
            raise forms.ValidationError("Choose a time of day.")
        return at or time(9)

    def timing(self) -> Timing:
        chosen = dict(self.cleaned_data)
        at, past = chosen.pop("at"), chosen.pop("past")
        return Timing(hour=at.hour, minute=past if chosen["repeat"] == "hourly" else at.minute, **chosen)
