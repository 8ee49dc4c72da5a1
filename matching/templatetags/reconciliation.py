"""Match list alerts on the worklist."""

from typing import Any

from django import template

from matching.services.reconciliation import match_list

register = template.Library()

MAX_ALERTS = 10


@register.inclusion_tag("match_list/alerts.html", takes_context=True)
def render_candidate_alerts(context: template.Context) -> dict[str, Any]:
    """Render the user's first MAX_ALERTS credible candidates, and the number of the others."""
    alerts = match_list.list_alerts(context["user"])
    return {"alerts": alerts[:MAX_ALERTS], "omitted_count": max(alerts.count() - MAX_ALERTS, 0)}
