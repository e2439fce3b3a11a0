from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Count, OuterRef, Subquery

import workflows.fields


def number_turns(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Gives each run of a chat its place there, and each child its root's."""
    runs = apps.get_model("workflows", "Run").objects.using(schema_editor.connection.alias)
    receipts = apps.get_model("workflows", "Receipt").objects.using(schema_editor.connection.alias)
    up_to_it = receipts.filter(chat__turns__run=OuterRef("pk"), run__lte=OuterRef("pk"))
    place = up_to_it.order_by().values("chat").annotate(count=Count("pk")).values("count")
    runs.filter(pk__in=receipts.exclude(chat=None).values("run")).update(turn=Subquery(place))
    turns = runs.filter(parent=None, turn__gt=0)
    runs.filter(root__in=turns.values("pk")).update(turn=Subquery(turns.filter(pk=OuterRef("root")).values("turn")))


class Migration(migrations.Migration):
    dependencies = [("workflows", "0005_pacing")]

    operations = [
        migrations.AddField(
            model_name="run", name="turn", field=models.PositiveSmallIntegerField(db_default=0, default=0)
        ),
        migrations.AddField(model_name="savedcase", name="verified", field=workflows.fields.JsonText(null=True)),
        migrations.AddField(model_name="savedcase", name="earlier_writes", field=workflows.fields.JsonText(null=True)),
        migrations.RunPython(number_turns, migrations.RunPython.noop),
    ]
