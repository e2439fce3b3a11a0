import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_append_only")]
    operations = [
        migrations.CreateModel(
            name="AuditValues",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="personal",
                        serialize=False,
                        to="accounts.auditentry",
                    ),
                ),
                ("subject", models.CharField(blank=True, max_length=200)),
                ("detail", models.TextField(blank=True)),
            ],
        ),
    ]
