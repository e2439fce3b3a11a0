from functools import cache

from django.db import models

from workflows.lib.region import Region
from workflows.models.plain_sql import fetch_rows


class Workspace(models.Model):
    """At most one row. Without it, no region is set."""

    region = models.CharField(max_length=20, blank=True)  # a CLDR locale, such as de_DE

    def __str__(self) -> str:
        return f"the workspace, in {self.region or 'no region'}"


def current_region() -> Region:
    """The workspace's region, by one query. Read it once for a page, a file or a run, and pass it on."""
    rows = fetch_rows("SELECT region FROM workflows_workspace")
    return _region_named(rows[0][0] if rows else "")


_region_named = cache(Region)
