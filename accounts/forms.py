from typing import Any

from django import forms

from accounts import people
from accounts.models import MAX_NAME_LENGTH, Role
from accounts.refusal import Refused

ROLE_MEANINGS = {
    Role.OPERATOR: "Decides the cases that agents hand off.",
    Role.BUILDER: "Makes workflows and tables, and starts runs.",
    Role.ADMIN: "Does everything, and sets triggers, models and people.",
}
_PASSWORD_HELP = "At least 10 characters. A few unrelated words work well."
_NAME_HELP = "You sign in with it, and your team sees it."


def _password_field(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, help_text=help_text, widget=widget)


def _name_field(label: str, help_text: str = "", **attrs: str | bool) -> forms.CharField:
    return forms.CharField(label=label, max_length=MAX_NAME_LENGTH, help_text=help_text, widget=forms.TextInput(attrs))


class SignInForm(forms.Form):
    name = _name_field("Name", autocomplete="username", autocapitalize="none", autofocus=True)
    password = _password_field("Password", "current-password")


class NewPasswordForm(forms.Form):
    password = _password_field("New password", "new-password", _PASSWORD_HELP)
    again = _password_field("New password again", "new-password")

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        try:
            people.check_password_strength(password)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return password

    def clean(self) -> dict[str, Any]:
        """Checks that the two passwords match."""
        data = self.cleaned_data
        if "password" in data and "again" in data and data["password"] != data["again"]:
            self.add_error("again", "The two passwords differ. Type the same one in both.")
        return data


class JoinForm(NewPasswordForm):
    name = _name_field("Your name", _NAME_HELP, autocomplete="username", autofocus=True)
    field_order = ["name"]


class ChangePasswordForm(NewPasswordForm):
    current = _password_field("Current password", "current-password")
    field_order = ["current"]


class InviteForm(forms.Form):
    name = _name_field("Name", autocomplete="off")
    role = forms.ChoiceField(choices=[(role.value, role.label) for role in ROLE_MEANINGS])


class TokenForm(forms.Form):
    label = _name_field("What will use it?", autocomplete="off", placeholder="Our web shop")
