"""The state transitions of a comparison, as the custody log records them."""

from django.db.models import QuerySet

from matching.models import Event, EventAction


def get_transitions() -> QuerySet[Event]:
    """Return the transitions of all comparisons, oldest first. `Event.target` is the comparison's UUID."""
    actions = [
        EventAction.CONCLUDED,
        EventAction.REVIEW_REQUESTED,
        EventAction.REVIEWED,
        EventAction.SENT_BACK,
        EventAction.REVIEW_ENDED,
        EventAction.AMENDMENT_BEGUN,
        EventAction.AMENDMENT_DROPPED,
    ]
    return Event.objects.filter(action__in=actions)
