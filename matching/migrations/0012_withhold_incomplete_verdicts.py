"""Withdraw each stored credible verdict that was given while some radiographs had no analysis."""

from typing import Any

from django.db import migrations
from django.db.models import Q

REASON = "The first candidate was reported as credible while some radiographs had not been analysed. Search again."


def withhold_verdicts(apps: Any, schema_editor: Any) -> None:
    searches = apps.get_model("matching", "Search").objects
    for search in searches.filter(Q(am_unanalysed__gt=0) | Q(pm_unanalysed__gt=0), verdict="credible"):
        search.verdict = "incomplete"
        search.reason = REASON
        for outcome in search.modalities.values():
            outcome["verdict"] = "incomplete"
        search.save(update_fields=["verdict", "reason", "modalities"])
        search.candidates.update(in_verdict=False)


class Migration(migrations.Migration):
    dependencies = [("matching", "0011_incomplete_searches_and_case_arrivals")]

    operations = [migrations.RunPython(withhold_verdicts, migrations.RunPython.noop)]
