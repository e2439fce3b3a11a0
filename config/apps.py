from django.apps import AppConfig
from django.conf import settings


class WiringConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        import workflows.blocks  # noqa: F401 (the blocks register themselves)
        from config.listeners import connect_listeners
        from workflows.lib import outbound

        outbound.listed_targets = lambda: settings.HANDRAIL_PRIVATE_TARGETS
        outbound.ca_file = lambda: settings.HANDRAIL_CA_FILE
        connect_listeners()
