"""Chart.summary gains a digit for an implant, which was stored as an absent tooth."""

from typing import Any

from django.db import migrations

ABSENT_DIGIT = "4"
IMPLANT_DIGIT = "7"
# The FDI number at each index of Chart.summary: permanent teeth, then primary teeth, each in Universal order.
TEETH = (
    *(*range(18, 10, -1), *range(21, 29), *range(38, 30, -1), *range(41, 49)),
    *(*range(55, 50, -1), *range(61, 66), *range(75, 70, -1), *range(81, 86)),
)


def mark_implants(apps: Any, schema_editor: Any) -> None:
    charts = apps.get_model("matching", "Chart").objects
    charts_with_implants = charts.filter(teeth__icontains="implant")
    for chart_id, teeth, summary in list(charts_with_implants.values_list("pk", "teeth", "summary")):
        digits = [
            IMPLANT_DIGIT if digit == ABSENT_DIGIT and "implant" in teeth[str(tooth)]["marks"] else digit
            for tooth, digit in zip(TEETH, summary)
        ]
        charts.filter(pk=chart_id).update(summary="".join(digits))


def unmark_implants(apps: Any, schema_editor: Any) -> None:
    charts = apps.get_model("matching", "Chart").objects
    for chart_id, summary in list(charts.filter(summary__contains=IMPLANT_DIGIT).values_list("pk", "summary")):
        charts.filter(pk=chart_id).update(summary=summary.replace(IMPLANT_DIGIT, ABSENT_DIGIT))


class Migration(migrations.Migration):
    dependencies = [("matching", "0008_erasure_fingerprints")]

    operations = [migrations.RunPython(mark_implants, unmark_implants)]
