from importlib import import_module

from django.apps import AppConfig


class HandoffsConfig(AppConfig):
    name = "handoffs"

    def ready(self) -> None:
        from console.dashboard import counting
        from handoffs import lifecycle
        from workflows.engine import signals

        signals.run_paused.connect(lifecycle.open_handoff)
        signals.run_ended.connect(lifecycle.close_handoff)
        signals.run_ended.connect(counting.note_ending)
        # In this order, so that a notice goes to whoever has the case, and can tell the due time.
        for part in ("takeover", "deadlines", "notices", "learning", "summary", "talk"):
            import_module(f"handoffs.{part}.listeners")
