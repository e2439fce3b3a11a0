"""Ends each request with one short cue of what matters now. The cue is replaced, so it never piles up."""

import re
from functools import cached_property

from workflows.agent.lessons.situation import request_of
from workflows.agent.skills.checkpoint import quoted
from workflows.agent.skills.skill import Skill
from workflows.engine.events import FocusChanged
from workflows.engine.state import Visit
from workflows.engine.tokens import cut, fair_share, tokens_in
from workflows.graph.settings import Settings
from workflows.lib.values import shorten

CUE_TOKENS = 500
FAR_MESSAGES = 16
FAR_CHARACTERS = 25_000
_ONE_MESSAGE = 10_000  # a longer one is likely to be shortened
_OPENING = "Reminder from Handrail, which needs no reply:"
_URGENT = re.compile(r"\b(?:urgent(?:ly)?|asap|as soon as possible|immediately|right away|an emergency)\b", re.I)
_DENIED = re.compile(r"(?:\b(?:not|no|non|nothing|never)|n['’]t)\b[^.,;!?]{0,25}$", re.I)


def is_far(visit: Visit, message: int) -> bool:
    """Whether so much has come since this message that a model is likely to lose sight of it."""
    messages = visit.conversation.messages
    if visit.context.since > message or len(messages) - message > FAR_MESSAGES:
        return True
    return sum(min(len(one.text), _ONE_MESSAGE) for one in messages[message + 1 :]) >= FAR_CHARACTERS


def urgency_in(text: str) -> str:
    found = (one for one in _URGENT.finditer(text) if not _DENIED.search(text[max(one.start() - 40, 0) : one.start()]))
    return next((one[0] for one in found), "")


class AttentionFilterSettings(Settings):
    """It is always on."""


class AttentionFilter(Skill[AttentionFilterSettings]):
    name = "attention_filter"
    label = "Attention filter"
    icon = "focus"
    section = "Staying on track"
    declares = AttentionFilterSettings

    @classmethod
    def is_on(cls, settings: AttentionFilterSettings) -> bool:
        return True

    def before_request(self) -> None:
        lines = [f"\n{label}: {line}" for label, line in self._lines().items() if line]
        share = fair_share([tokens_in(line) for line in lines], CUE_TOKENS - tokens_in(_OPENING))
        cue = _OPENING + "".join(cut(line, share) for line in lines) if lines else ""
        if cue != self.visit.context.cue:
            self.active.add(FocusChanged(cue))

    @cached_property
    def _request(self) -> str:
        return request_of(self.active.file, self.visit)

    def _lines(self) -> dict[str, str]:
        visit, heard = self.visit, self.visit.conversation.heard[::-1]
        guidance = [one for one in heard if one.kind == "guidance"]
        added = [one for one in heard if one.kind == "requester"][:1]
        urgent = urgency_in(". ".join([self._request, *(one.text for one in added)]))
        # Once one piece of guidance is shown, so are the later ones, which may overrule it.
        shown = guidance[:3] if guidance and is_far(visit, guidance[-1].at) else []
        return {
            "Goal": quoted(visit.task, 400) if is_far(visit, visit.context.task_at) else "",
            "The requester added": "".join(quoted(one.text, 300) for one in added if is_far(visit, one.at)),
            **{label: shorten(line, 2000) for label, line in self.agent.status().items()},
            "Urgency": f'the requester wrote "{urgent}". Take the shortest way, but skip no check.' if urgent else "",
            "Guidance from the operator": "; before that, ".join(dict.fromkeys(quoted(one.text, 600) for one in shown)),
        }
