"""Creation of a search and of the job that runs it."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction

from matching.engine.types.ranking import Method
from matching.models import Case, EventAction, JobKind, Queue, Role, Search, Subject
from matching.services.core import access, custody_log, jobs
from matching.services.core.blinding import require_unblinded
from matching.services.core.errors import ServiceError


@transaction.atomic
def request_search(
    case: Case,
    *,
    by: User,
    method: Method = Method.FUSED,
    named_subjects: Iterable[Subject] = (),
    narrowed: bool = False,
) -> Search:
    """Enqueue a search of the subjects in the scope of `case`.

    `named_subjects` are compared in full and listed regardless of rank. `narrowed` filters the rest by sex and age.
    """
    access.require_role(by, case, Role.EXAMINER)
    require_unblinded(by, case)
    if case.retired_at:
        raise ServiceError("This case has been withdrawn, so it is no longer searched.")
    named_ids = {subject.pk for subject in named_subjects}
    if access.get_subjects_in_scope(case.incident).filter(pk__in=named_ids).count() < len(named_ids):
        raise ServiceError("A named subject is withdrawn, or is not among those that this case can search.")
    search = case.searches.create(requested_by=by, method=method, narrowed=narrowed)
    search.named.set(named_ids)
    _enqueue_search(search, Queue.SEARCH)
    custody_log.record_event(by, EventAction.REQUESTED, search)
    return search


@transaction.atomic
def request_repeat(incomplete_search: Search) -> Search:
    """Enqueue a copy of `incomplete_search`, to run once every analysis in its scope has ended."""
    search = incomplete_search.case.searches.create(
        requested_by=incomplete_search.requested_by,
        method=incomplete_search.method,
        narrowed=incomplete_search.narrowed,
        repeat_of=incomplete_search,
    )
    search.named.set(incomplete_search.named.all())
    _enqueue_search(search, Queue.BULK)  # behind the analyses that it waits for
    custody_log.record_event(None, EventAction.REQUESTED, search)
    return search


def _enqueue_search(search: Search, queue: Queue) -> None:
    search.job = jobs.enqueue_job(
        JobKind.SEARCH_CASE, incident=search.incident, by=search.requested_by, queue=queue, search_id=search.pk
    )
    search.save(update_fields=["job"])
