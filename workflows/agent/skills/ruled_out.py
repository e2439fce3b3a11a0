"""Keeping things out of an answer, for the patterns by which a requester rules them out."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from workflows.agent.asking import hold_answer
from workflows.agent.skills.found import items_in
from workflows.agent.skills.naming import mark, names_of
from workflows.agent.skills.offers import MOST_ITEMS
from workflows.agent.skills.opinions import offered_in
from workflows.agent.skills.skill import Skill
from workflows.engine.state import Visit
from workflows.lib.values import as_text

MOST_CORRECTIONS = 2
_MAY_HAVE_ACTED = ("ok", "supplied", "unknown")


def keep_out(skill: Skill[Any], answer: str, why: str) -> None:
    """Sends the answer back twice, and then to a person. `why` follows "which"."""
    if not (barred := skill.ruled_out()):
        return
    offered_by = _offers_among(skill.visit, barred)
    if not (offered := offered_by(answer)):
        return
    facts, done = {"Ruled out": offered}, [act.act for act in skill.acts]
    if "handed_off" in done:  # a person has seen this, and is not asked again
        parts = re.split(r"(?<=[.!?] )|(?<=\n)", answer)
        rest = "".join(part for part in parts if not offered_by(part)).strip()
        rest = rest if rest and not offered_by(rest) else "I have nothing else to suggest."
        skill.note("cut", f"took {listed(offered)} out of the answer", facts, answer=rest)
    elif done.count("sent_back") < MOST_CORRECTIONS:
        told = f"Your answer was not sent. It offers {quoted(offered)}, which {why}. Answer without offering that."
        skill.note("sent_back", f"sent back an answer with {listed(offered)}", facts, told=told, sends_back=True)
    else:
        skill.note("handed_off", f"held an answer that still offers {listed(offered)}", facts)
        reason = f"The agent keeps offering {listed(offered)}, which {why}. It was told so twice."
        hold_answer(skill.active, "repetition", reason)


def named_among(visit: Visit, barred: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Those that the texts name. A longer name that only begins like one is another thing."""
    marked = mark("\n".join(texts), [*names_found(visit), *barred])
    return [name for name in dict.fromkeys(marked.names_in(marked.text)) if name in barred]


def names_found(visit: Visit) -> list[str]:
    results = (call.end.result for call in visit.calls[-20:] if call.end and not call.plan.skill)
    return [name for result in results for name in names_in(items_in(result) or [])]


def names_in(items: Sequence[Any]) -> list[str]:
    return [name for item in items[:MOST_ITEMS] for name in names_of(item)[:1]]


def quoted(names: Sequence[str]) -> str:
    """For the agent."""
    return json.dumps(names, ensure_ascii=False)


def listed(names: Sequence[str]) -> str:
    """For people."""
    return ", ".join(f"“{name}”" for name in names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def _offers_among(visit: Visit, barred: Sequence[str]) -> Callable[[str], list[str]]:
    """A change that was made, or may have been, must be told of whatever it was about."""
    names = [*names_found(visit), *barred]
    changes = (call for call in visit.calls if call.plan.effect != "read" and call.end)
    sent = (call for call in changes if call.started or (call.end and call.end.outcome in _MAY_HAVE_ACTED))
    writes = mark(as_text([call.plan.arguments for call in sent]), names)

    def offered_by(text: str) -> list[str]:
        offered = offered_in(mark(text, names)) - set(writes.names_in(writes.text))
        return [name for name in barred if name in offered]

    return offered_by
