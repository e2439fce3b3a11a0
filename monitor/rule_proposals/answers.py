"""Asks the model for the rules in a stretch of sentences, checks each, and lets it mend them once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from monitor.rule_proposals.document import places_of_quote
from monitor.rule_proposals.prompt import document_message
from workflows.builder.rule_fit import RuleFit
from workflows.graph.business_rules import BusinessRule
from workflows.graph.problems import explain_validation_error
from workflows.lib.values import Json, as_text, canonical, shorten
from workflows.llm.failures import ModelError
from workflows.llm.messages import Message, assistant, system, user
from workflows.llm.structured import json_objects_in

MAX_RULES_PER_ANSWER = 60
MAX_QUOTES = 10
MAX_REASON_LENGTH = 400
_NO_ANSWER = 'That is not one JSON object with a list of "rules". Send the whole answer again, in that form.'


@dataclass
class Findings:
    """Sentences are known by their places in the stretch. `failed` has why a rule for one could not be used."""

    rules: list[tuple[BusinessRule, list[int]]] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)
    failed: dict[int, str] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)  # for the model
    is_answer: bool = True


def find_rules(
    ask: Callable[[list[Message]], str], prompt: str, before: Sequence[str], sentences: Sequence[str], fit: RuleFit
) -> Findings:
    """Raises ModelError if the first request fails."""
    messages = [system(prompt), user(document_message(before, sentences))]
    first = _read_answer(answer := ask(messages), sentences, fit)
    if first.is_answer and not first.mistakes:
        return first
    advice = "These rules cannot be used. Send only them again, put right, in the same form, or leave them out."
    feedback = "\n".join([advice, *first.mistakes]) if first.is_answer else _NO_ANSWER
    try:
        second = _read_answer(ask([*messages, assistant(answer), user(feedback)]), sentences, fit)
    except ModelError:
        if not first.is_answer:
            raise
        return first
    if not (first.is_answer or second.is_answer):
        return Findings(left_out=dict.fromkeys(range(len(sentences)), "The model's answer could not be read."))
    known = [rule for rule, _ in first.rules]
    mended = [(rule, places) for rule, places in second.rules if rule not in known]
    failed = {at: why for at, why in first.failed.items() if not any(at in places for _, places in mended)}
    return Findings([*first.rules, *mended], first.left_out | second.left_out, failed | second.failed)


def _read_answer(text: str, sentences: Sequence[str], fit: RuleFit) -> Findings:
    answer = next((found for found in json_objects_in(text) if isinstance(found.get("rules"), list)), None)
    if answer is None:
        return Findings(is_answer=False)
    findings = Findings()
    for given in _objects(answer["rules"])[:MAX_RULES_PER_ANSWER]:
        quoted = given.get("quotes")
        quotes = [as_text(quote) for quote in (quoted if isinstance(quoted, list) else [quoted])[:MAX_QUOTES]]
        found = [places_of_quote(quote, sentences) for quote in quotes]
        places = sorted({place for own in found for place in own})
        rule, fault = _checked_rule(given, fit)
        if not (found and all(found)):
            fault = f'{fault} Each of its "quotes" must be copied exactly from "sentences", and one was not.'.strip()
        if rule and not fault:
            findings.rules.append((rule, places))
        else:
            findings.mistakes.append(f"{shorten(as_text(given.get('name')), 80)}: {fault}")
            findings.failed |= dict.fromkeys(places, shorten(f"A proposed rule could not be used. {fault}", 600))
    for given in _objects(answer.get("left_out"))[: 2 * len(sentences)]:
        if why := shorten(as_text(given.get("why")).strip(), MAX_REASON_LENGTH):
            findings.left_out |= dict.fromkeys(places_of_quote(as_text(given.get("quote")), sentences), why)
    return findings


def _objects(listed: Any) -> list[Json]:
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _checked_rule(given: Json, fit: RuleFit) -> tuple[BusinessRule | None, str]:
    try:
        rule = BusinessRule.model_validate({key: given[key] for key in given if key != "quotes" and given[key]})
    except ValidationError as error:
        return None, f"It is not a valid rule: {explain_validation_error(error).removesuffix('.')}."
    return rule, fit.fault(rule)


def meaning_of(rule: BusinessRule) -> str:
    """The same for rules that differ only in their names."""
    return canonical(rule.model_dump(mode="json", exclude={"name"}))
