from functools import cache

from django.db import models

from workflows.lib.region import Region


class Workspace(models.Model):
    """At most one row. Without it, no region is set."""

    region = models.CharField(max_length=20, blank=True)  # a CLDR locale, such as de_DE

    def __str__(self) -> str:
        return f"the workspace, in {self.region or 'no region'}"


def current_region() -> Region:
    """The workspace's region, by one query. Read it once for a page, a file or a run, and pass it on."""
    return _region_named(Workspace.objects.values_list("region", flat=True).first() or "")


_region_named = cache(Region)
