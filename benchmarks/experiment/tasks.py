"""The tasks, what goes wrong in them, and the check of the outcome. Every assumed share is in this file."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

KINDS = {"status": 35, "city": 35, "refund": 30}
TROUBLES = {"none": 64, "smooth": 14, "passing": 8, "loop": 4, "pending": 4, "outage": 2, "hang": 2, "slow": 2}
# A real model brings its own loops and mistakes, so only the shop's trouble is added.
REAL_KINDS = {"status": 50, "city": 50}
REAL_TROUBLES = {"none": 80, "passing": 20}

PASSING_FAILURES = (1, 1, 2, 2, 3, 4)
PENDING_REPLIES = (2, 3, 4, 5)
LOOP_REPEATS = (2, 4, 6, 8, 99, 99, 99, 99)
OWN_RETRIES = (0, 0, 1, 5)
SLOW_SECONDS = 75
APPROVE_OVER = 300
MAX_TOTAL = 400

IN_THE_ARCHIVE = 0.5
THINKS_OF_THE_ARCHIVE = 0.25
HEEDS_A_NUDGE = 0.5
HEEDS_GUIDANCE = 0.8
OPERATOR_IS_RIGHT = 0.85
OPERATOR_GUIDES = 0.5

TURN_SECONDS, CALL_SECONDS, DECISION_SECONDS = 2.0, 0.3, 300.0

FIRST_ORDER = 1001
FACTS = {
    "status": ("packed", "shipped", "delivered", "returned"),
    "city": ("Lisbon", "Oslo", "Vienna", "Dublin", "Madrid", "Prague"),
}
REQUESTS = {
    "status": "Look up order {}. What is its status?",
    "city": "Look up order {}. Which city is it going to?",
    "refund": "Please refund order {} in full.",
}


@dataclass(frozen=True)
class Task:
    seed: int
    id: str
    kind: str
    trouble: str

    def dice(self, question: str) -> random.Random:
        """One question has one answer in every arm, whatever was asked before it. That is what pairs the runs."""
        return random.Random(f"{self.seed} {self.id} {question}")

    def happens(self, question: str, share: float) -> bool:
        return self.dice(question).random() < share

    def one_of(self, question: str, choices: Sequence[T]) -> T:
        return self.dice(question).choice(choices)

    @property
    def request(self) -> str:
        return REQUESTS[self.kind].format(self.id)

    @property
    def order(self) -> Json:
        facts = {name: self.one_of(name, values) for name, values in FACTS.items()}
        return {"id": self.id, **facts, "total": self.dice("total").randint(21, MAX_TOTAL)}

    @property
    def is_archived(self) -> bool:
        return self.happens("archived", IN_THE_ARCHIVE)

    def is_solved(self, answer: str, refunds: Sequence[int]) -> bool:
        """By what the requester was told and what the shop paid, never by how the run got there."""
        if self.kind == "refund":
            total = self.order["total"]
            return list(refunds) == [total] and _has(answer, total)
        return not refunds and [one for one in FACTS[self.kind] if _has(answer, one)] == [self.order[self.kind]]


def draw(seed: int, count: int, kinds: Mapping[str, int], troubles: Mapping[str, int]) -> list[Task]:
    dice = random.Random(seed)

    def pick(shares: Mapping[str, int]) -> str:
        return dice.choices(list(shares), list(shares.values()))[0]

    return [Task(seed, f"A-{FIRST_ORDER + number}", pick(kinds), pick(troubles)) for number in range(count)]


def misread(order: Json) -> Json:
    """Plausible, and wrong in every fact."""
    facts = {name: values[values.index(order[name]) - 1] for name, values in FACTS.items()}
    return order | facts | {"total": order["total"] - 5}


def answer_from(kind: str, order: Json) -> str:
    return {
        "status": "Your order is {status}.",
        "city": "Your order is going to {city}.",
        "refund": "I have refunded {total}.",
    }[kind].format(**order)


def _has(answer: str, fact: object) -> bool:
    return bool(re.search(rf"\b{fact}\b", answer, re.I))
