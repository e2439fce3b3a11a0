from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from workflows.builder.trials import reruns
        from workflows.engine import signals

        signals.run_paused.connect(reruns.move_on_after_commit)
        signals.run_ended.connect(reruns.move_on_after_commit)
