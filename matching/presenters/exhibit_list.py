"""The exhibit list of a case or a subject."""

from collections import defaultdict
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Q

from matching.models import Case, Exhibit, Role, Subject
from matching.models.intake import EXHIBIT_LABELS, ExhibitKind
from matching.services.core import access
from matching.services.intake import sheet_splitting
from matching.services.records import archives, duplicate_files


def build_exhibit_list_context(user: User, owner: Subject | Case) -> dict[str, Any]:
    """Return the context of intake/exhibits.html, in a constant number of queries."""
    is_active = Q(radiographs__retired_at=None, radiographs__is_auxiliary=False)
    is_photograph = Q(radiographs__is_photograph=True)
    is_cropped = Q(radiographs__crop__corners__0__isnull=False)
    exhibits = list(
        owner.exhibits.select_related("uploaded_by", "patient", "scan__job")
        .annotate(
            radiograph_count=Count("radiographs", filter=is_active & Q(radiographs__is_photograph=False)),
            photograph_count=Count("radiographs", filter=is_active & is_photograph),
            crop_count=Count("radiographs", filter=is_active & is_cropped),
        )
        .order_by("pk")
    )
    active_exhibits: list[Exhibit] = [exhibit for exhibit in exhibits if not exhibit.retired_at]
    retired_exhibits = [exhibit for exhibit in exhibits if exhibit.retired_at]
    other_owners_by_digest = duplicate_files.find_other_owners(user, owner)
    return {
        "owner": owner,
        "rows": [
            (exhibit, EXHIBIT_LABELS.get(exhibit.kind, exhibit.kind), other_owners_by_digest.get(exhibit.sha256, []))
            for exhibit in active_exhibits
        ],
        "retired": [
            (exhibit, len(archives.find_dependent_members(exhibit, active_exhibits))) for exhibit in retired_exhibits
        ],
        "questions": _group_patient_mismatches(active_exhibits),
        "splittable": sheet_splitting.SPLITTABLE_KINDS,
        "can_edit": not owner.retired_at and access.has_role(user, owner, Role.EXAMINER),
    }


def _group_patient_mismatches(exhibits: list[Exhibit]) -> list[list[Exhibit]]:
    """Return the exhibits whose header names another patient, grouped by that patient."""
    exhibits_by_patient = defaultdict(list)
    for exhibit in exhibits:
        if exhibit.kind == ExhibitKind.QUERIED:
            exhibits_by_patient[exhibit.patient.to_patient()].append(exhibit)
    return list(exhibits_by_patient.values())
