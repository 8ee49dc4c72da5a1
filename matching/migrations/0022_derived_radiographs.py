"""Add the columns of radiographs that are derived from a CT."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0021_import_outer_directories"),
    ]

    operations = [
        migrations.AddField(
            model_name="radiograph",
            name="is_auxiliary",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="A derived view that is not searched, and is shown only with the matches and points that cite it.",
            ),
        ),
        migrations.AddField(
            model_name="radiograph",
            name="projection",
            field=models.JSONField(
                editable=False, help_text="If derived from a CT: its view's key, its beam and the jaw model.", null=True
            ),
        ),
    ]
