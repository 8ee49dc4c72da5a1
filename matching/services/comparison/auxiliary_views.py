"""The re-projected and replaced views of a CT that a comparison shows besides the radiographs of its two records.

A re-projection exists only for a leading candidate, so a blinded reviewer sees just those that they have marked.
"""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from matching.models import Case, ConcordancePoint, HandAlignment, Match, Radiograph, Subject
from matching.services.comparison import image_annotations
from matching.services.comparison.pair_matching import PairSelection
from matching.services.core import blinding
from matching.services.search import current_verdicts


def list_views(case: Case, subject: Subject, user: User) -> list[Radiograph]:
    """Return the auxiliary radiographs that the matches and markings of `case` and `subject` cite for `user`."""
    either_owner = Q(exhibit__case=case) | Q(exhibit__subject=subject)
    views = Radiograph.objects.exclude_retired().filter(either_owner, is_auxiliary=True)
    if not views.exists():
        return []
    cited_ids: set[int] = set()
    for markings in (
        image_annotations.list_visible_markings(ConcordancePoint, case, subject, user).values_list("pm", "am"),
        image_annotations.list_visible_markings(HandAlignment, case, subject, user).values_list("pm", "am"),
        _get_visible_matches(case, subject, user).values_list("pm__radiograph", "am__radiograph"),
    ):
        cited_ids.update(*markings)
    return list(views.filter(pk__in=cited_ids).select_related("exhibit", "analysis", "job"))


def list_reprojected_pairs(case: Case, subject: Subject, user: User) -> list[PairSelection]:
    """Return the pairs with a re-projection from the latest search that has any, the best first."""
    has_reprojection = Q(pm__radiograph__projection__key="") | Q(am__radiograph__projection__key="")
    matches = _get_visible_matches(case, subject, user).filter(has_reprojection)
    matches = matches.exclude(current_verdicts.HAS_RETIRED_RADIOGRAPH)
    latest_matches = matches.filter(candidate__in=matches.order_by("-candidate").values("candidate")[:1])
    rows = latest_matches.select_related("pm__radiograph__exhibit", "am__radiograph__exhibit").order_by("-score")
    return list(dict.fromkeys((match.pm.radiograph, match.am.radiograph) for match in rows))


def _get_visible_matches(case: Case, subject: Subject, user: User) -> QuerySet[Match]:
    matches = Match.objects.filter(candidate__search__case=case, candidate__subject=subject)
    return matches.exclude(candidate__search__case__in=blinding.get_blinded_case_ids(user))
