from django import forms
from django.db.models.functions import Lower

from accounts.models import Team, User
from handoffs.models import Priority
from monitor.watcher.kinds import KINDS
from workflows.models import Workflow

TEAMS = Team.objects.order_by(Lower("name"))


class NameForm(forms.Form):
    name = forms.CharField(label="Team name", widget=forms.TextInput({"autocomplete": "off"}))


class TeamForm(NameForm):
    members = forms.ModelMultipleChoiceField(User.objects.all(), required=False)


class RuleForm(forms.Form):
    workflow = forms.ModelChoiceField(
        Workflow.objects.only("name").order_by(Lower("name")), required=False, empty_label="Any workflow"
    )
    kind = forms.ChoiceField(
        label="Trigger",
        choices=[("", "Any trigger"), *((key, one.label) for key, one in KINDS.items())],
        required=False,
    )
    team = forms.ModelChoiceField(TEAMS, required=False, empty_label="No team")
    priority = forms.TypedChoiceField(choices=Priority.choices, coerce=int, initial=Priority.NORMAL)
    is_limited = forms.BooleanField(
        label="Only this team may see it",
        help_text="Its run is hidden from others too. Admins see everything.",
        required=False,
    )


class RemovalForm(forms.Form):
    heir = forms.ModelChoiceField(TEAMS, required=False)
