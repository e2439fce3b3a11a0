"""The table that decides between going on, asking the requester and asking an operator."""

from dataclasses import dataclass
from typing import Literal

from workflows.lib.values import Json

Doubt = Literal["little", "much"]
Course = Literal["go on", "ask the requester", "ask an operator"]

# (high stakes, can be undone) → with little doubt, with much doubt
TABLE: dict[tuple[bool, bool], tuple[Course, Course]] = {
    (False, True): ("go on", "ask the requester"),
    (False, False): ("ask the requester", "ask an operator"),
    (True, True): ("ask the requester", "ask an operator"),
    (True, False): ("ask an operator", "ask an operator"),
}


@dataclass(frozen=True)
class Situation:
    is_high_stakes: bool
    can_be_undone: bool
    doubt: Doubt

    @property
    def course(self) -> Course:
        return TABLE[self.is_high_stakes, self.can_be_undone][self.doubt == "much"]

    @property
    def facts(self) -> Json:
        stakes = "high" if self.is_high_stakes else "low"
        return {"stakes": stakes, "can_be_undone": "yes" if self.can_be_undone else "no", "doubt": self.doubt}

    def __str__(self) -> str:
        stakes, undone = "high" if self.is_high_stakes else "low", "can" if self.can_be_undone else "cannot"
        doubt = "much" if self.doubt == "much" else "a little"
        return f"The stakes are {stakes}, what comes next {undone} be undone, and there is {doubt} doubt."
