from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0007_populate_search_requesters"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name="fingerprints",
            field=models.JSONField(default=list, help_text="Keyed hashes by which an import recognizes the person."),
        ),
    ]
