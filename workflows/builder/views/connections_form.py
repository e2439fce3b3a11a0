from django import forms
from django.http import QueryDict

from workflows.models import Connection
from workflows.resources.connections.kinds import KINDS, Detail

_EXACT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ConnectionForm(forms.Form):
    """Only draws the fields. What they may hold is decided in `connections.details`."""

    name = forms.CharField(help_text="You pick it by this name in a workflow.", widget=forms.TextInput(_EXACT))

    def __init__(self, typed: QueryDict | None, row: Connection) -> None:
        super().__init__(typed, initial={"name": row.name, **row.details})
        for detail in KINDS[row.kind].details:
            self.fields[detail.name] = _field(detail, is_saved=bool(row.encrypted_secret))


def _field(detail: Detail, *, is_saved: bool) -> forms.Field:
    if detail.choices:
        return forms.ChoiceField(label=detail.label, initial=detail.initial, choices=list(detail.choices.items()))
    hint, required, widget = detail.hint, detail.required, forms.TextInput(_EXACT)
    if not detail.is_secret:
        return forms.CharField(
            label=detail.label, initial=detail.initial, help_text=hint, required=required, widget=widget
        )
    # A secret is never sent to the browser, so the browser keeps its own field when the form comes back.
    hidden = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    hint = "Leave this empty to keep what is saved." if is_saved else f"{hint} Stored encrypted, and never shown again."
    return forms.CharField(label=detail.label, help_text=hint, required=required and not is_saved, widget=hidden)
