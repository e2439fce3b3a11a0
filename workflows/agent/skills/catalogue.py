"""Every skill of the Agent block, and the order in which they are asked."""

from typing import TYPE_CHECKING, Any

from pydantic import create_model

from workflows.agent.skills.attention import Attention
from workflows.agent.skills.attention_filter import AttentionFilter
from workflows.agent.skills.base import Skill
from workflows.agent.skills.calibration import Calibration
from workflows.agent.skills.composition import Composition
from workflows.agent.skills.context_guard import ContextGuard
from workflows.agent.skills.context_management import ContextManagement, ContextManagementSettings
from workflows.agent.skills.corrective_retrieval import CorrectiveRetrieval
from workflows.agent.skills.decomposition import Decomposition
from workflows.agent.skills.environment_model import EnvironmentModel
from workflows.agent.skills.failure_recovery import FailureRecovery
from workflows.agent.skills.intent_search import IntentSearch
from workflows.agent.skills.knowing_when_to_ask import KnowingWhenToAsk
from workflows.agent.skills.memory import Memory
from workflows.agent.skills.preloading import Preloading
from workflows.agent.skills.refinement import Refinement
from workflows.agent.skills.reflection import Reflection
from workflows.agent.skills.reranking import Reranking
from workflows.agent.skills.resource_selection import ResourceSelection
from workflows.agent.skills.search_feedback import SearchFeedback
from workflows.agent.skills.self_model import SelfModel
from workflows.graph.settings import Settings

# Each hook goes through the skills in this order. It is also their order in the journal and, within a section, on
# the form. A new skill is listed only here. The outcome depends on the order in these places:
# - before_turn: SelfModel may hand off at once, before Preloading or IntentSearch spends a search or a request.
# - offer_tools: ResourceSelection hides and sorts tools before ContextManagement puts its own at the end.
# - check_call: the first refusal wins. A call with no plan (Decomposition) or of a withheld tool (ResourceSelection)
#   is refused before KnowingWhenToAsk, Attention, IntentSearch or Memory would trouble a person with it.
# - revise_read: a failed read is retried (FailureRecovery) before it is narrowed (IntentSearch), graded
#   (CorrectiveRetrieval) and filtered (SearchFeedback, Memory). Reranking cuts the list, so it comes after them all.
# - check_answer: once a skill sends the answer back, the rest are skipped. SelfModel may replace it with a refusal,
#   which Decomposition and Refinement then let pass.
# Steps with a fixed place in a turn, such as fitting the token budget, are no hooks: `take_turn` calls them by name.
SKILLS: tuple[type[Skill[Any]], ...] = (
    SelfModel,
    EnvironmentModel,
    Decomposition,
    Composition,
    ResourceSelection,
    Calibration,
    KnowingWhenToAsk,
    FailureRecovery,
    Attention,
    Refinement,
    Reflection,
    Preloading,
    IntentSearch,
    CorrectiveRetrieval,
    SearchFeedback,
    Memory,
    Reranking,
    ContextGuard,
    AttentionFilter,
    ContextManagement,
)


if TYPE_CHECKING:
    _AllSettings = ContextManagementSettings  # the only ones that are read outside their skill
else:
    _bases = tuple(kind.settings_class for kind in SKILLS if kind.settings_class is not Settings)
    _AllSettings = create_model("AllSettings", __base__=_bases)


class SkillSettings(_AllSettings):
    def switched_on(self) -> list[type[Skill[Any]]]:
        """The skills that these settings switch on, and those with no switch, in the order of SKILLS."""
        return [kind for kind in SKILLS if kind.settings_class is Settings or getattr(self, kind.name)]

    def system_prompt(self) -> str:
        """What the skills add to the agent's instructions in every turn."""
        return "\n".join(kind.system_prompt for kind in self.switched_on() if kind.system_prompt)
