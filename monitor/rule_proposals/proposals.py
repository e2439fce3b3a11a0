"""Accepting and dismissing proposed rules, and what a reading has left uncovered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction

from accounts.models import User
from accounts.refusal import Conflict
from monitor.models import PolicyReading, ProposedRule
from monitor.rule_editor.saving import replace_rule
from workflows.builder.tool_catalog import CatalogTool
from workflows.graph.business_rules import BusinessRule
from workflows.graph.rule_sentence import value_words

State = ProposedRule.State


@dataclass(frozen=True)
class Uncovered:
    """A sentence that no rule covers, or not wholly. `why` may be empty."""

    sentence: str
    why: str


@transaction.atomic
def accept(proposal: ProposedRule, *, by: User) -> None:
    """Put the rule in force. Raises Conflict, Mistake and BadPolicy."""
    if not ProposedRule.objects.filter(pk=proposal.pk, state=State.OPEN).update(state=State.ACCEPTED):
        raise Conflict("This proposal has been accepted or dismissed already.")
    replace_rule(proposal.reading.workflow, "", "", proposal.business_rule, by)


def set_dismissed(proposal: ProposedRule, is_dismissed: bool) -> None:
    undecided = ProposedRule.objects.filter(pk=proposal.pk).exclude(state=State.ACCEPTED)
    undecided.update(state=State.DISMISSED if is_dismissed else State.OPEN)


def uncovered(reading: PolicyReading, proposals: Sequence[ProposedRule]) -> Iterator[Uncovered]:
    """Each sentence with no open or accepted rule, whatever the model said, or with a rule that was lost."""
    covered = {at for one in proposals if one.state != State.DISMISSED for at in one.sentences}
    dismissed = {at for one in proposals if one.state == State.DISMISSED for at in one.sentences}
    for at, sentence in enumerate(reading.sentences):
        if at >= (reading.sentences_read or 0):
            yield Uncovered(sentence, "It was not read.")
        elif str(at) in reading.failed:
            yield Uncovered(sentence, reading.failed[str(at)])
        elif at in dismissed:
            yield Uncovered(sentence, "A rule for it was dismissed.")
        elif at not in covered:
            yield Uncovered(sentence, reading.left_out.get(str(at), ""))


def unseen_values(rule: BusinessRule, catalog: Mapping[str, CatalogTool]) -> list[str]:
    """The parts of look-ups that the rule names and that no known result has, in words. The model may have guessed."""
    unseen = []
    for source, _, rest in (path.partition(".") for path in rule.paths):
        if (lookup := rule.lookups.get(source)) and not lookup.each and (tool := catalog.get(lookup.tool)):
            known = (f"{part.path}." for part in tool.results)
            if not any(path.startswith(f"{rest}.") or f"{rest}.".startswith(path) for path in known):
                unseen.append(value_words(f"{source}.{rest}", list(rule.lookups)))
    return unseen
