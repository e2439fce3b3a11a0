from django import forms
from django.contrib import messages
from django.db.models import Count, F, Prefetch, Q
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import allow, current_user
from accounts.models import Role, Team, User
from accounts.refusal import Refused
from handoffs.models import Handoff, Priority
from handoffs.models.route import Route
from handoffs.teams import changes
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
        choices=[("", "Any trigger"), *((key, kind.label) for key, kind in KINDS.items())],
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


@allow(Role.ADMIN)
def teams_page(request: HttpRequest) -> HttpResponse:
    """Show the teams and routing rules. A POST creates a team or saves a rule, as its `do` field says."""
    doing, me = request.POST.get("do"), current_user(request)
    new = NameForm(request.POST if doing == "team" else None)
    rule = RuleForm(request.POST if doing == "rule" else None, initial=request.GET.dict())
    try:
        if new.is_valid():
            team = changes.create_team(new.cleaned_data["name"], by=me)
            messages.success(request, f"The team “{team}” is made. Now choose its members.")
            return redirect("team", team.pk)
        if rule.is_valid():
            replaced = changes.set_rule(**rule.cleaned_data, by=me)
            saved = "This replaces the rule for that workflow and trigger." if replaced else "The rule is saved."
            messages.success(request, f"{saved} It applies to new cases.")
            return redirect("teams")
    except Refused as refusal:
        form, field = (new, "name") if new.is_bound else (rule, "team")
        form.add_error(field, str(refusal))
    return render(request, "handoffs/teams/teams.html", {"new": new, "rule": rule, **_teams_context()})


@allow(Role.ADMIN)
def team_page(request: HttpRequest, pk: int) -> HttpResponse:
    team = get_object_or_404(Team, pk=pk)
    form = TeamForm(request.POST if request.method == "POST" else None, initial={"name": team.name})
    if form.is_valid():
        try:
            changes.change_team(team, **form.cleaned_data, by=current_user(request))
        except Refused as refusal:
            form.add_error("name", str(refusal))
        else:
            messages.success(request, "The team is saved.")
            return redirect("teams")
    members = set(form.cleaned_data.get("members", ()) if form.is_bound else team.members.all())
    people = User.objects.filter(Q(is_active=True) | Q(pk__in=team.members.all())).order_by("-role", Lower("name"))
    counts = Handoff.objects.filter(team=team).aggregate(
        all=Count("pk"),
        open=Count("pk", filter=Q(status=Handoff.Status.OPEN)),
        limited=Count("pk", filter=Q(is_limited=True)),
    )
    context = {"team": team, "form": form, "people": people, "members": members, "cases": counts}
    has_limits = counts["limited"] or team.routes.filter(is_limited=True).exists()
    context |= {"others": TEAMS.exclude(pk=pk), "has_limits": has_limits}
    return render(request, "handoffs/teams/team.html", context)


@allow(Role.ADMIN)
@require_POST
def remove_team(request: HttpRequest, pk: int) -> HttpResponse:
    team, form = get_object_or_404(Team, pk=pk), RemovalForm(request.POST)
    try:
        if not form.is_valid() or "heir" not in request.POST:
            raise Refused("Choose which team takes over its cases and rules.")
        changes.remove_team(team, heir := form.cleaned_data["heir"], by=current_user(request))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("team", pk)
    after = f"“{heir}” has its cases and rules." if heir else "Its rules are gone, and its cases have no team."
    messages.success(request, f"The team “{team}” is removed. {after}")
    return redirect("teams")


@allow(Role.ADMIN)
@require_POST
def remove_rule(request: HttpRequest, pk: int) -> HttpResponse:
    changes.remove_rule(get_object_or_404(Route, pk=pk), by=current_user(request))
    messages.success(request, "The rule is removed. Cases that it has routed keep their team and their limit.")
    return redirect("teams")


def _teams_context() -> dict[str, object]:
    active = User.objects.filter(is_active=True).order_by(Lower("name"))
    listed = list(TEAMS.prefetch_related(Prefetch("members", active)))
    found = Route.objects.select_related("workflow", "team").defer("workflow__draft")
    rules = list(found.order_by(Lower("workflow__name").asc(nulls_last=True), "workflow", F("kind").desc()))
    waiting = Handoff.objects.filter(status=Handoff.Status.OPEN, is_limited=True).values_list("team").distinct()
    limited = {rule.team_id for rule in rules if rule.is_limited} | {team for (team,) in waiting}
    limiting = [team for team in listed if team.pk in limited]
    unstaffed = [team for team in limiting if not any(user.operates for user in team.members.all())]
    return {"teams": listed, "rules": rules, "unstaffed": unstaffed}
