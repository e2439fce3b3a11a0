from urllib.parse import urlsplit

from django.apps.registry import Apps
from django.db import migrations, models


def keep_gateways_on_chat_completions(apps: Apps, _schema_editor: object) -> None:
    """The OpenAI preset now speaks the Responses API, which a company's gateway to OpenAI may not have."""
    for server in apps.get_model("workflows", "ModelServer").objects.filter(preset="openai"):
        if not (urlsplit(server.base_url).hostname or "").endswith(".openai.com"):
            server.preset = "other"
            server.save(update_fields=["preset"])


class Migration(migrations.Migration):
    dependencies = [("workflows", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="ModelAbilities",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(max_length=16, unique=True)),
                ("tools", models.BooleanField(null=True)),
                ("fields", models.BooleanField(null=True)),
                ("pictures", models.BooleanField(null=True)),
            ],
        ),
        migrations.AddField("modelprice", "cached", models.DecimalField(decimal_places=6, max_digits=12, null=True)),
        migrations.AddField("modelprice", "is_in_dollars", models.BooleanField(default=False)),
        migrations.AddField("modelserver", "effort", models.CharField(blank=True, default="", max_length=20)),
        migrations.RunPython(keep_gateways_on_chat_completions, migrations.RunPython.noop),
    ]
