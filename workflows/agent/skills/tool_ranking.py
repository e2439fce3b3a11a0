"""Which tools suit a task best, by their words and their record. No model is asked."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from workflows.agent.skills.track_record import Record
from workflows.engine.tool import Tool
from workflows.lib.terms import terms_of
from workflows.lib.values import in_words

READ = 5000  # characters of each text
BACKGROUND = 0.3  # what the instructions and earlier turns count, beside the task
LEAST_FIT = 0.1  # so that the record orders tools that share no word with the task
SLOW = 10  # the seconds that halve a score


def fits(tools: Sequence[Tool], text: str) -> dict[str, float]:
    """From 0 to 1. A word counts more the fewer tools have it, and double in a tool's name."""
    wanted = set(terms_of(text[:READ]))
    named = {tool.name: wanted.intersection(terms_of(in_words(tool.name))) for tool in tools}
    shared = {tool.name: wanted.intersection(terms_of(tool.description)) | named[tool.name] for tool in tools}
    spread = Counter(term for terms in shared.values() for term in terms)
    scores = {
        name: math.fsum(math.log(1 + len(tools) / spread[term]) * (1 + (term in named[name])) for term in terms)
        for name, terms in shared.items()
    }
    best = max(scores.values(), default=0)
    return {name: score / best if best else 0 for name, score in scores.items()}


def ranked(tools: Sequence[Tool], records: Mapping[str, Record], task: str, background: str) -> dict[str, float]:
    """Each tool's fit, best tool first. Scores are coarse, so that equals keep the builder's order from run to run."""
    to_task, to_background = fits(tools, task), fits(tools, background)
    fit = {name: (to_task[name] + BACKGROUND * to_background[name]) / (1 + BACKGROUND) for name in to_task}

    def score(name: str) -> float:
        record = records[name]
        works = 1 - record.failures / (len(record.uses) + 1)
        return (LEAST_FIT + fit[name]) * works / (1 + round(record.seconds) / SLOW)

    return {name: fit[name] for name in sorted(fit, key=lambda name: -round(score(name), 2))}
