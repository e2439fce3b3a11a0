import re
from collections.abc import Mapping
from datetime import time
from decimal import Decimal
from typing import Any

from django import forms

from workflows.lib.timezones import time_zones
from workflows.starts.timing import DAYS, INTERVALS, REPEATS, WEEKDAYS, Timing

MAX_TOKENS = 10**10


class _GroupedIntegerField(forms.IntegerField):
    def to_python(self, value: Any) -> int | None:
        """Reads 2,000,000 and 2 000 000. A point is refused, or 2.000 would be read as 2."""
        typed = str(value or "").strip()
        if typed and not re.fullmatch(r"[0-9]{1,20}|[0-9]{1,3}([,\s][0-9]{3}){1,6}", typed):
            raise forms.ValidationError("Enter a whole number, such as 2,000,000.")
        return super().to_python(re.sub(r"\D", "", typed))


class CapForm(forms.Form):
    tokens = _GroupedIntegerField(
        label="Tokens a day",
        help_text="A token is about three quarters of a word, read or written by a model.",
        min_value=1,
        max_value=MAX_TOKENS,
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "off"}),
        error_messages={"required": "Enter a number. A shared link always has a cap in tokens."},
    )
    money = forms.DecimalField(
        label="Money a day (optional)",
        help_text="In the currency of the prices under Models. Whichever cap is reached first counts.",
        required=False,
        min_value=Decimal("0.01"),
        max_value=999_999_999,
        decimal_places=2,
        widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}),
        error_messages={"invalid": "Enter a number such as 12.50, with a point and no currency sign."},
    )


def _integer_choice_field(label: str, choices: Mapping[int, str]) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(label=label, choices=list(choices.items()), coerce=int)


class TimingForm(forms.Form):
    repeat = forms.ChoiceField(label="Repeat", choices=list(REPEATS.items()))
    interval = _integer_choice_field("Every", {n: f"{n} minutes" if n > 1 else "minute" for n in INTERVALS})
    past = _integer_choice_field("Minutes past the hour", {n: str(n) for n in range(0, 60, 5)})
    weekday = _integer_choice_field("Day of the week", WEEKDAYS)
    day = _integer_choice_field("Day of the month", DAYS)
    at = forms.TimeField(label="Time of day", required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    zone = forms.ChoiceField(label="Time zone", choices=lambda: [(tz, tz.replace("_", " ")) for tz in time_zones()])
    may_overlap = forms.BooleanField(
        label="Let runs overlap",
        help_text="Otherwise each waits until the last has ended, so that two never do the same work.",
        required=False,
    )

    @classmethod
    def of(cls, timing: Timing | None, sent: Mapping[str, Any] | None = None) -> "TimingForm":
        """Build the form, showing a stored timing or else the default."""
        shown = timing or Timing()
        form = cls(sent, initial=vars(shown) | {"at": time(shown.hour, shown.minute), "past": shown.minute})
        if timing is None and sent is None:
            form.fields["zone"].widget.attrs["data-local-zone"] = True
        return form

    def clean_at(self) -> time:
        """Require a time of day, unless it repeats by minutes or hourly: then a missing one is 09:00."""
        at: time | None = self.cleaned_data["at"]
        if at is None and self.cleaned_data.get("repeat") not in ("minutes", "hourly"):
            raise forms.ValidationError("Choose a time of day.")
        return at or time(9)

    def timing(self) -> Timing:
        chosen = dict(self.cleaned_data)
        at, past = chosen.pop("at"), chosen.pop("past")
        return Timing(hour=at.hour, minute=past if chosen["repeat"] == "hourly" else at.minute, **chosen)
