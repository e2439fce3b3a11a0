"""Ends each request with one short cue of what matters now. The cue is replaced, so it never piles up."""

import re
from functools import cached_property

from workflows.agent.lessons.situation import request_text
from workflows.agent.skills.base import Skill, quote
from workflows.engine.events import FocusChanged
from workflows.engine.state import Visit
from workflows.engine.tokens import cut_to_tokens, fair_share
from workflows.graph.settings import Settings
from workflows.lib.values import shorten
from workflows.llm.estimate import tokens_in

MAX_CUE_TOKENS = 500
FAR_MESSAGES = 16
FAR_CHARACTERS = 25_000
_MAX_COUNTED_LENGTH = 10_000  # a longer one is likely to be shortened
_OPENING = "Reminder from Handrail, which needs no reply:"
_URGENT = re.compile(r"\b(?:urgent(?:ly)?|asap|as soon as possible|immediately|right away|an emergency)\b", re.I)
_DENIED = re.compile(r"(?:\b(?:not|no|non|nothing|never)|n['’]t)\b[^.,;!?]{0,25}$", re.I)


class AttentionFilter(Skill[Settings]):
    name = "attention_filter"
    label = "Attention filter"
    icon = "focus"
    section = "Staying on track"

    def update_cue(self) -> None:
        """Build the reminder that ends the next request, cut to its token limit, and journal it if it has changed."""
        lines = [f"\n{label}: {line}" for label, line in self._cue_lines().items() if line]
        share = fair_share([tokens_in(line) for line in lines], MAX_CUE_TOKENS - tokens_in(_OPENING))
        cue = _OPENING + "".join(cut_to_tokens(line, share) for line in lines) if lines else ""
        if cue != self.visit.context.cue:
            self.active.add(FocusChanged(cue))

    @cached_property
    def _request(self) -> str:
        return request_text(self.active.file, self.visit)

    def _cue_lines(self) -> dict[str, str]:
        """The cue's lines by label: the skills' status, any urgency, and what people said too far back to be seen."""
        visit, heard = self.visit, self.visit.conversation.heard[::-1]
        guidance = [remark for remark in heard if remark.kind == "guidance"]
        added = [remark for remark in heard if remark.kind == "requester"][:1]
        urgent = urgency_in(". ".join([self._request, *(remark.text for remark in added)]))
        # Once one piece of guidance is shown, so are the later ones, which may overrule it.
        shown = guidance[:3] if guidance and is_far_back(visit, guidance[-1].at) else []
        return {
            "Goal": quote(visit.task, 400) if is_far_back(visit, visit.context.task_at) else "",
            "The requester added": "".join(
                quote(remark.text, 300) for remark in added if is_far_back(visit, remark.at)
            ),
            **{label: shorten(line, 2000) for label, line in self.agent.status().items()},
            "Urgency": f'the requester wrote "{urgent}". Take the shortest way, but skip no check.' if urgent else "",
            "Guidance from the operator": "; before that, ".join(
                dict.fromkeys(quote(remark.text, 600) for remark in shown)
            ),
        }


def is_far_back(visit: Visit, message: int) -> bool:
    """Whether so much has come since this message that a model is likely to lose sight of it."""
    messages = visit.conversation.messages
    if visit.context.since > message or len(messages) - message > FAR_MESSAGES:
        return True
    return sum(min(len(later.text), _MAX_COUNTED_LENGTH) for later in messages[message + 1 :]) >= FAR_CHARACTERS


def urgency_in(text: str) -> str:
    """The first phrase that calls the text urgent and is not denied, or empty."""
    for match in _URGENT.finditer(text):
        if not _DENIED.search(text[max(match.start() - 40, 0) : match.start()]):
            return match[0]
    return ""
