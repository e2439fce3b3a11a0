from functools import cache

from babel import Locale
from babel.core import parse_locale
from babel.localedata import locale_identifiers
from django.db import transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.lib.values import shorten
from workflows.models import Workspace


@cache
def region_labels() -> dict[str, str]:
    """Every region that can be chosen, such as "Germany (German)" for de_DE, in the order of the labels."""
    english, labels = Locale("en"), {}
    for name in locale_identifiers():
        language, territory, script, variant = parse_locale(name)[:4]
        if territory and territory.isalpha() and not variant and language in english.languages:
            spoken = ", ".join(filter(None, (english.languages[language], english.scripts.get(script))))
            labels[name] = f"{english.territories[territory]} ({spoken})"
    return dict(sorted(labels.items(), key=lambda item: item[1]))


@transaction.atomic
def set_region(name: str, *, by: User) -> None:
    """Sets the region, or none with "". Raises Refused for an unknown one."""
    if name and name not in region_labels():
        raise Refused(f"“{shorten(name, 40)}” is not a known region. Give a language and a country, such as de_DE.")
    workspace, _ = Workspace.objects.select_for_update().get_or_create(pk=1)
    if workspace.region != name:
        before, after = (region_labels().get(one, "none") for one in (workspace.region, name))
        Workspace.objects.update(region=name)
        audit.record(by, "region.set", "the region", before=before, after=after)
