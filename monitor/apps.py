from django.apps import AppConfig


class MonitorConfig(AppConfig):
    name = "monitor"

    def ready(self) -> None:
        from monitor import policies, tallies, usual
        from monitor.operations import counts
        from workflows.builder import keeping
        from workflows.engine import signals

        keeping.workflow_duplicated.connect(policies.copy_policy)
        signals.run_ended.connect(usual.learn_after_commit)
        signals.run_paused.connect(tallies.count_alarms)
        signals.run_ended.connect(tallies.count_alarms)
        signals.run_paused.connect(counts.count_pause)
        signals.run_ended.connect(counts.count_end)
