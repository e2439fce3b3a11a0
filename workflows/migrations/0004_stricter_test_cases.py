from typing import Any

from django.db import migrations, models

import workflows.fields


def check_results_of_saved_cases(apps: Any, _schema_editor: Any) -> None:
    """“Any result” was the default for a text after any model had run. For a list or an object, a builder chose it."""
    cases = apps.get_model("workflows", "SavedCase").objects
    unchecked = cases.filter(result="any").values_list("pk", "expected").iterator(20)
    by_default = [pk for pk, expected in unchecked if not isinstance(expected.get("result"), dict | list)]
    for pk in by_default:
        cases.filter(pk=pk).update(result="values")
    # The last try does not say what a model wrote, so it cannot be judged. Publishing runs the case again.
    cases.exclude(outcome=None).update(tried_on=None)


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0003_run_priority"),
    ]

    operations = [
        migrations.AddField(
            model_name="savedcase",
            name="varying_fields",
            field=workflows.fields.JsonText(default=list),
        ),
        migrations.AddField(
            model_name="savedcase",
            name="varying_figures",
            field=workflows.fields.JsonText(default=list),
        ),
        migrations.AlterField(
            model_name="savedcase",
            name="changes",
            field=models.CharField(
                choices=[
                    ("equals", "The same changes, with exactly the same values"),
                    ("values", "The same changes and figures; a model may reword"),
                    ("tools", "The same changes, with any values"),
                    ("any", "Any changes"),
                ],
                default="values",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="savedcase",
            name="result",
            field=models.CharField(
                choices=[
                    ("equals", "Exactly the same result"),
                    ("values", "The same result and figures; a model may reword"),
                    ("contains", "A result that contains certain words"),
                    ("any", "Any result"),
                ],
                default="values",
                max_length=10,
            ),
        ),
        migrations.RunPython(check_results_of_saved_cases, migrations.RunPython.noop),
    ]
