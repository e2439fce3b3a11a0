"""A workflow's own fields as a web form: for starting a run, and for answering for a block."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from accounts.refusal import Refused
from workflows.graph.fields import InputField
from workflows.lib.region import NO_REGION
from workflows.lib.values import Json
from workflows.models.workspace import current_region
from workflows.resources.amount_fields import MoneyField, NumberField
from workflows.resources.uploads import MAX_FILES, file_input_attrs, refuse_if_too_large, store_upload


class _MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.Field):
    widget = _MultipleFileInput

    def validate(self, value: "list[UploadedFile[bytes]]") -> None:
        super().validate(value)
        try:
            if len(value or ()) > MAX_FILES:
                raise Refused(f"Choose at most {MAX_FILES} files at a time.")
            for file in value or ():
                refuse_if_too_large(file.name or "", file.size or 0)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class FieldsForm(forms.Form):
    @classmethod
    def of(cls, request: HttpRequest, fields: Sequence[InputField], *, is_sent: bool = True) -> "FieldsForm":
        """Build the form for these fields, bound to the request's data if it is a POST and `is_sent`."""
        is_sent = is_sent and request.method == "POST"
        form = cls(request.POST, request.FILES, prefix="input") if is_sent else cls(prefix="input")
        form.fields.update({field.key: _form_field(field, is_staff=request.user.is_authenticated) for field in fields})
        return form

    def answers(self) -> Json:
        """Return a valid form's values as JSON. It stores the files, so call it once."""
        return {key: _to_json_storing_files(value) for key, value in self.cleaned_data.items()}


def _form_field(field: InputField, *, is_staff: bool) -> forms.Field:
    """The workspace's region settles a number only for its own staff."""
    shared: Json = {"label": field.name if field.required else f"{field.name} (optional)", "required": field.required}
    match field.kind:
        case "yes_no":
            return forms.BooleanField(label=field.name, required=False)
        case "number":
            return NumberField(current_region() if is_staff else NO_REGION, **shared)
        case "money":
            region = current_region()
            return MoneyField(field.currency_code, region, region if is_staff else NO_REGION, **shared)
        case "date":
            return forms.DateField(input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}), **shared)
        case "email":
            return forms.EmailField(**shared)
        case "choice":
            return forms.ChoiceField(choices=[("", "Choose…"), *((text, text) for text in field.choices)], **shared)
        case "files":
            return _FilesField(widget=_MultipleFileInput(file_input_attrs()), **shared)
    return forms.CharField(widget=forms.Textarea({"rows": 4}) if field.kind == "long_text" else None, **shared)


def _to_json_storing_files(value: Any) -> Any:
    match value:
        case date():
            return value.isoformat()
        case list():
            return [store_upload(file.name, file.read()).as_value for file in value]
        case str():
            return value.replace("\r\n", "\n")
    return "" if value is None else value
