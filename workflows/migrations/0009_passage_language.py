"""Gives each stored passage its language, and its search terms in that language. Its text stays as it is."""

import uuid

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from workflows.lib.analysers import passage_terms
from workflows.lib.languages import languages_of


def analyse_passages(apps: Apps, _editor: BaseDatabaseSchemaEditor) -> None:
    stored = apps.get_model("workflows", "Passage").objects
    for document in list(apps.get_model("workflows", "Document").objects.values_list("pk", flat=True)):
        passages = list(stored.filter(document=document).only("heading", "text").order_by("pk"))
        languages = languages_of([f"{passage.heading} {passage.text}" for passage in passages], "en")
        for passage, language in zip(passages, languages, strict=True):
            passage.language, passage.terms = language, passage_terms(passage.heading, passage.text, language)
        stored.bulk_update(passages, ["language", "terms"], batch_size=200)
    apps.get_model("workflows", "Collection").objects.update(edition=uuid.uuid4())


class Migration(migrations.Migration):
    dependencies = [("workflows", "0008_import_choices")]

    operations = [
        migrations.AddField("passage", "language", models.CharField(default="en", max_length=3)),
        migrations.RunPython(analyse_passages, migrations.RunPython.noop),
    ]
