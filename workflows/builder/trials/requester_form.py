"""The requester as whom a builder's test acts."""

from django import forms

from workflows.lib.values import Json
from workflows.models import requesters


class RequesterForm(forms.Form):
    prefix = "requester"

    email = forms.EmailField(label="Their email", required=False, max_length=254, widget=forms.TextInput)
    id = forms.CharField(label="Their ID", required=False, max_length=requesters.MAX_ID_LENGTH)
    name = forms.CharField(label="Their name", required=False, max_length=200)

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("name") and not (self.errors or given.get("id") or given.get("email")):
            self.add_error("name", "A name does not say who it is. Give their email or ID too.")

    def requester(self) -> Json | None:
        """The chosen requester. With an email and no ID, they are as if a code had verified them."""
        given = {name: value for name, value in self.cleaned_data.items() if value}
        if "email" in given and "id" not in given:
            address = given["email"].lower()
            given |= {"id": requesters.verified_id("email", address), "email": address}
        return given or None

    @staticmethod
    def initial_for(requester: Json | None) -> Json:
        known = requester or {}
        is_from_email = known.get("id") == requesters.verified_id("email", known.get("email"))
        return known | {"id": ""} if is_from_email else known
