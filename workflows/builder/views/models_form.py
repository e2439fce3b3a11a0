from collections.abc import Sequence

from django import forms
from django.http import QueryDict

from workflows.llm.presets import EFFORTS, PRESETS
from workflows.llm.server_details import Details
from workflows.models import ModelServer

_EXACT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ModelServerForm(forms.Form):
    """Only draws the fields. What they may hold is decided in `server_details`."""

    base_url = forms.CharField(label="Address", widget=forms.TextInput(_EXACT))
    # A key is never sent to the browser, so the browser keeps its own field when the form comes back with a mistake.
    key = forms.CharField(
        required=False, widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    )
    drop_key = forms.BooleanField(label="Remove the saved key", required=False)
    model = forms.CharField(widget=forms.TextInput(_EXACT))
    effort = forms.CharField(
        label="Reasoning effort",
        required=False,
        help_text="More reasoning follows hard rules better, but is slower and costs more. Not every model offers it.",
        widget=forms.Select(choices=EFFORTS.items()),
    )
    name = forms.CharField(
        label="Name in Handrail",
        required=False,
        help_text="Builders choose the model by this name. Leave it empty to use the model's own.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )

    def __init__(self, typed: QueryDict | None, row: ModelServer) -> None:
        preset = PRESETS[row.preset]
        saved = {"name": row.name, "model": row.model, "effort": row.effort}
        super().__init__(typed, initial=saved | {"base_url": row.base_url or preset.base_url})
        self.fields["base_url"].help_text = preset.address_hint
        self.fields["model"].label = preset.model_label
        self.fields["model"].help_text = preset.model_hint
        self.fields["model"].required = "list" not in self.data
        self.fields["key"].help_text = (
            "A key is saved. Leave this empty to keep it."
            if row.encrypted_key
            else f"{preset.key_hint} A key is stored encrypted, and never shown again."
        )
        if not row.encrypted_key:
            del self.fields["drop_key"]

    def details(self) -> Details:
        return Details(**self.cleaned_data)

    def offer_models(self, names: Sequence[str]) -> None:
        """A name that was typed stays on offer, since servers take names that they do not list."""
        typed = self.cleaned_data["model"]
        first = [] if typed in names else [(typed, typed or "Choose a model…")]
        attributes = {"autofocus": True, "required": True}
        self.fields["model"].widget = forms.Select(attributes, [*first, *zip(names, names, strict=True)])
