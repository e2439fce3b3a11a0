from django.apps import AppConfig
from django.conf import settings


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from workflows.builder.trials import reruns
        from workflows.engine import signals
        from workflows.lib import outbound

        outbound.listed_targets = lambda: settings.HANDRAIL_PRIVATE_TARGETS
        signals.run_paused.connect(reruns.move_on_after_commit)
        signals.run_ended.connect(reruns.move_on_after_commit)
