from typing import Any

from django.db import migrations, models

from workflows.lib.differences import describe_edits


def describe_past_edits(apps: Any, _schema_editor: Any) -> None:
    """Read from the journals what operators changed in the calls that they approved."""
    Entry, Handoff = apps.get_model("workflows", "Entry"), apps.get_model("handoffs", "Handoff")
    decisions = Entry.objects.filter(type="decided").values_list("run_id", "data")
    for run in {run for run, data in decisions.iterator() if data.get("arguments") is not None}:
        entries = Entry.objects.filter(run_id=run, type__in=("call_planned", "paused", "decided")).order_by("seq")
        arguments, held, paused_at = {}, None, None
        for seq, kind, data in entries.values_list("seq", "type", "data"):
            if kind == "call_planned":
                arguments[data["call"]] = data["arguments"]
            elif kind == "paused":
                held, paused_at = data.get("call"), seq
            elif data.get("arguments") is not None and held in arguments:
                edits = describe_edits(arguments[held], data["arguments"])
                Handoff.objects.filter(run_id=run, seq=paused_at).update(edits=edits)
                arguments[held] = data["arguments"]


class Migration(migrations.Migration):
    dependencies = [("handoffs", "0001_initial"), ("workflows", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="handoff",
            name="edits",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.RunPython(describe_past_edits, migrations.RunPython.noop),
    ]
