"""A policy's business rules in words: the list of them, and what changed between two versions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from monitor.policies.store import stored_rules
from monitor.policies.tallies import rule_key
from monitor.rules.wording import pluralize
from monitor.watcher.kinds import KINDS
from workflows.graph.business_rules import KIND, BusinessRule, Lookup
from workflows.graph.rule_sentence import Words, rule_sentence, sentence_words, value_words
from workflows.lib.references import REFERENCE
from workflows.lib.values import Json, as_text, in_words
from workflows.lib.writing import label_of

_OUTCOMES = {"nudge": "refused", "handoff": "handed to a person", "watch": "only recorded"}


@dataclass(frozen=True)
class ListedRule:
    """`record` says how often it has fired in live runs."""

    rule: BusinessRule
    key: str
    words: list[Words]
    record: str


def rules_in(layer: dict[str, Json]) -> list[BusinessRule]:
    return [BusinessRule.model_validate(rule) for rule in stored_rules(layer)]


def listed_rules(layer: dict[str, Json], tallies: Mapping[str, Mapping[str, int]]) -> list[ListedRule]:
    return [
        ListedRule(rule, key, sentence_words(rule), _record(tallies.get(rule_key(rule.name), {})))
        for key, rule in by_key(rules_in(layer)).items()
    ]


def by_key(rules: Sequence[BusinessRule]) -> dict[str, BusinessRule]:
    """The rules in order, by the key in the address of each one's page. In a policy file, several may share a name."""
    keyed, uses = {}, Counter[str]()
    for rule in rules:
        keyed[rule_key(rule.name) + (f"-{uses[rule.name]}" if uses[rule.name] else "")] = rule
        uses[rule.name] += 1
    return keyed


def _record(tally: Mapping[str, int]) -> str:
    split = ", ".join(f"{tally[mode]:,} {words}" for mode, words in _OUTCOMES.items() if tally.get(mode))
    return f"Fired {pluralize(sum(tally.values()), 'time')}: {split}." if split else "It has not fired."


def describe_rule_changes(before: Sequence[BusinessRule], after: Sequence[BusinessRule]) -> list[str]:
    """A line for each rule that was added, renamed, changed or removed."""
    lines = list(_changes(before, after)) or (["put in another order"] if list(before) != list(after) else [])
    return [f"{KINDS[KIND].label}: {line}" for line in lines]


def _changes(before: Sequence[BusinessRule], after: Sequence[BusinessRule]) -> Iterator[str]:
    gone, come = [rule for rule in before if rule not in after], [rule for rule in after if rule not in before]
    names = {rule.name for rule in after}
    for rule in come:
        namesakes = (old for old in gone if old.name == rule.name)
        renamed = (old for old in gone if old.name not in names and old.model_copy(update={"name": rule.name}) == rule)
        if (old := next(namesakes, None) or next(renamed, None)) is None:
            yield f"added “{rule.name}”. {rule_sentence(rule)}"
            continue
        gone.remove(old)
        if old.name != rule.name:
            yield f"renamed “{old.name}” to “{rule.name}”."
        else:
            yield f"changed “{rule.name}”. It was: {_spelled_out(old, rule)} It is now: {_spelled_out(rule, old)}"
    yield from (f"removed “{rule.name}”. {rule_sentence(rule)}" for rule in gone)


def _spelled_out(rule: BusinessRule, other: BusinessRule) -> str:
    """The rule's sentence, with whatever sets it apart from `other` that a sentence leaves out."""
    differing = [(name, lookup) for name, lookup in rule.lookups.items() if other.lookups.get(name, lookup) != lookup]
    details = [_lookup_words(name, lookup, list(rule.lookups)) for name, lookup in differing]
    if rule.require != other.require and rule_sentence(rule) == rule_sentence(other):
        details.append(f"Its formula is {rule.require}.")
    return " ".join([rule_sentence(rule), *details])


def _lookup_words(name: str, lookup: Lookup, names: Sequence[str]) -> str:
    def words(value: object) -> str:
        whole = REFERENCE.fullmatch(as_text(value))
        return value_words(whole[1], names) if whole else f"“{as_text(value)}”"

    inputs = " and ".join(f"{words(value)} as its {in_words(key)}" for key, value in lookup.arguments.items())
    each = f", for each of {lookup.each}" if lookup.each else ""
    return f"The {in_words(name)} comes from {label_of(lookup.tool)}, with {inputs or 'no input'}{each}."
