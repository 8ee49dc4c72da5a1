from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("matching", "0024_ct_scans")]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="coronary_view",
            field=models.JSONField(blank=True, help_text="Serialized by CoronaryView.to_json.", null=True),
        ),
    ]
