"""Every skill and pattern of the Agent block."""

from typing import Any

from workflows.agent.skills.attention import Attention, AttentionSettings
from workflows.agent.skills.attention_filter import AttentionFilter, AttentionFilterSettings
from workflows.agent.skills.calibration import Calibration, CalibrationSettings
from workflows.agent.skills.composition import Composition, CompositionSettings
from workflows.agent.skills.context_guard import ContextGuard
from workflows.agent.skills.context_management import ContextManagement, ContextManagementSettings
from workflows.agent.skills.corrective_retrieval import CorrectiveRetrieval, CorrectiveRetrievalSettings
from workflows.agent.skills.decomposition import Decomposition, DecompositionSettings
from workflows.agent.skills.environment_model import EnvironmentModel, EnvironmentModelSettings
from workflows.agent.skills.failure_recovery import FailureRecovery, FailureRecoverySettings
from workflows.agent.skills.intent_search import IntentSearch, IntentSearchSettings
from workflows.agent.skills.knowing_when_to_ask import KnowingWhenToAsk, KnowingWhenToAskSettings
from workflows.agent.skills.memory import Memory, MemorySettings
from workflows.agent.skills.preloading import Preloading, PreloadingSettings
from workflows.agent.skills.refinement import Refinement, RefinementSettings
from workflows.agent.skills.reflection import Reflection, ReflectionSettings
from workflows.agent.skills.reranking import Reranking, RerankingSettings
from workflows.agent.skills.resource_selection import ResourceSelection, ResourceSelectionSettings
from workflows.agent.skills.search_feedback import SearchFeedback, SearchFeedbackSettings
from workflows.agent.skills.self_model import SelfModel, SelfModelSettings
from workflows.agent.skills.skill import Skill

# In the order in which they are asked. A result is recovered before it is graded, and filtered before it is
# ranked. The token budget comes last, because it counts what all the others have added.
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


class SkillSettings(
    SelfModelSettings,
    EnvironmentModelSettings,
    DecompositionSettings,
    CompositionSettings,
    ResourceSelectionSettings,
    CalibrationSettings,
    KnowingWhenToAskSettings,
    FailureRecoverySettings,
    AttentionSettings,
    RefinementSettings,
    ReflectionSettings,
    PreloadingSettings,
    IntentSearchSettings,
    CorrectiveRetrievalSettings,
    SearchFeedbackSettings,
    MemorySettings,
    RerankingSettings,
    AttentionFilterSettings,
    ContextManagementSettings,
):
    def switched_on(self) -> list[type[Skill[Any]]]:
        return [kind for kind in SKILLS if kind.is_on(self)]

    def standing_guidance(self) -> str:
        return "\n".join(kind.standing for kind in self.switched_on() if kind.standing)
