from django import forms

from accounts.models import Team
from accounts.names import clean_name
from accounts.refusal import Refused
from handoffs.models.notice import Kind, Subscription
from handoffs.notices.notify import WEBHOOK_KINDS
from workflows.lib.address import address_problem
from workflows.models import Connection
from workflows.resources.connections.mail import parse_mailbox


class EmailForm(forms.Form):
    address = forms.CharField(
        label="Your email address",
        required=False,
        max_length=254,
        widget=forms.EmailInput({"autocomplete": "email"}),
        help_text="Leave it empty to get no emails.",
    )
    kinds = forms.MultipleChoiceField(
        label="Email me when",
        choices=Kind.choices,
        initial=Kind.values,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def clean_address(self) -> str:
        if not (typed := self.cleaned_data["address"]):
            return ""
        if found := parse_mailbox(typed):
            return found.address
        raise forms.ValidationError("Give one email address, such as name@shop.example.")


class MailerForm(forms.Form):
    connection = forms.ModelChoiceField(
        Connection.objects.filter(kind="smtp").order_by("name"),
        label="Send through",
        empty_label="Send no emails",
        required=False,
    )


class WebhookForm(forms.Form):
    name = forms.CharField(help_text="Such as “Support channel”.")
    way = forms.ChoiceField(
        label="Kind",
        choices=[
            (Subscription.Way.SLACK.value, "Chat message, as for Slack"),
            (Subscription.Way.SIGNED.value, "Signed event, for a program"),
        ],
    )
    url = forms.CharField(
        label="Address",
        max_length=2000,
        widget=forms.TextInput({"autocomplete": "off", "inputmode": "url"}),
        help_text="It is kept as a secret. Only its server's name is shown again.",
    )
    team = forms.ModelChoiceField(
        Team.objects.order_by("name"),
        label="For the cases of",
        empty_label="Everyone",
        required=False,
        help_text="A case limited to a team goes only to that team's webhooks.",
    )
    kinds = forms.MultipleChoiceField(
        label="Post when",
        choices=[(kind.value, kind.label) for kind in WEBHOOK_KINDS],
        initial=[kind.value for kind in WEBHOOK_KINDS],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )

    def clean_name(self) -> str:
        try:
            return clean_name(self.cleaned_data["name"], "The name", 80)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if error := address_problem(url):
            raise forms.ValidationError(f"This webhook {error}.")
        return url
