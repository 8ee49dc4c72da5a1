from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("matching", "0020_case_outcomes")]

    operations = [
        migrations.AddField(
            model_name="import",
            name="outer_directory_count",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
    ]
