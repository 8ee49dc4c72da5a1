"""A valid submission for each route that changes something. A route that is not listed is sent its form's defaults."""

import json
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.urls import reverse

from matching.lab.fixtures.scans import CONTROL_POINTS
from matching.models import Job, Radiograph
from matching.services.comparison import review
from matching.services.records import outcomes, retirement
from tests import casework, factories


@dataclass(frozen=True)
class Submission:
    fields: dict = field(default_factory=dict)  # override the defaults of the route's form
    files: dict = field(default_factory=dict)  # (file name, content) by field name
    user: User | None = None  # the superuser by default
    url: str | None = None  # the fixture's URL by default


def create_builder(**fields):
    return lambda route_fixtures: Submission(fields)


def create_versioned_builder(model_name, **fields):
    def build_submission(route_fixtures):
        instance = route_fixtures.instances[model_name]
        instance.refresh_from_db()
        return Submission({"version": instance.version, **fields})

    return build_submission


def start_amendment(route_fixtures):
    review.begin_amendment(route_fixtures.instances["comparison"], by=route_fixtures.examiner, reason="A new film")
    return Submission(user=route_fixtures.examiner)


def start_review(route_fixtures):
    start_amendment(route_fixtures)
    instances = route_fixtures.instances
    casework.submit_first_opinion(
        instances["case"], instances["subject"], route_fixtures.examiner, instances["user"], "possible"
    )
    return Submission(user=instances["user"])


def build_review(route_fixtures):
    return Submission({"conclusion": "possible", "reasoning": "I agree."}, user=start_review(route_fixtures).user)


def build_send_back(route_fixtures):
    submission = start_review(route_fixtures)
    casework.create_chart(route_fixtures.instances["subject"], "11 X", route_fixtures.examiner)
    return submission


def build_review_request(route_fixtures):
    instances = route_fixtures.instances
    case = factories.create_case(instances["incident"])
    comparison = casework.sign_alone(case, instances["subject"], route_fixtures.examiner, "possible")
    return Submission({"reviewer": instances["user"].username}, url=reverse("request-review", args=[comparison.uuid]))


def build_presumed_identity(route_fixtures):
    fields = {"incident": route_fixtures.instances["incident"].uuid, "person-family_name": "Newcomer"}
    return Submission(fields, files={"am_files": ("letter.txt", b"A letter")})


def build_outcome_override(route_fixtures):
    start_amendment(route_fixtures)
    evidence_sha256 = casework.build_submission(
        route_fixtures.instances["case"], route_fixtures.instances["subject"]
    ).evidence_sha256
    fields = {"basis": evidence_sha256, "tooth": 36, "outcome": "concordant", "reason": "The same outline"}
    return Submission(fields, user=route_fixtures.examiner)


def build_point_note(route_fixtures):
    start_amendment(route_fixtures)
    return Submission({"note": "Pulp horn", "version": 2}, user=route_fixtures.examiner)


def build_point_pairs(route_fixtures):
    start_amendment(route_fixtures)
    pairs = json.dumps([[10, 10, 12, 12], [90, 80, 92, 82]])
    fields = {"pairs": pairs, "pm_frame": 0, "am_frame": 0, "pm_version": 1, "am_version": 1}
    return Submission(fields, user=route_fixtures.examiner)


def build_correction(route_fixtures):
    analysis = Radiograph.objects.get(pk=route_fixtures.instances["radiograph"].pk).analysis
    return Submission({"based_on": analysis.uuid, "outlines": json.dumps(factories.build_dentition().to_json())})


def build_upload(route_fixtures):
    return Submission(files={"uploads": ("letter.txt", b"A letter")})


def build_import(route_fixtures):
    return Submission(files={"manifest": ("people.csv", b"Reference\nNEW-2\n")})


def build_exhibit_restoration(route_fixtures):
    exhibit = route_fixtures.instances["exhibit"]
    exhibit.refresh_from_db()
    retirement.retire_record(exhibit, by=route_fixtures.superuser, version=exhibit.version)
    return create_versioned_builder("exhibit")(route_fixtures)


def build_matched_orientation(route_fixtures):
    case = factories.create_case(route_fixtures.instances["incident"])
    subject = factories.create_subject(case.incident)
    search = factories.create_search(case, [subject], transform=[[-1, 0, 100], [0, 1, 0], [0, 0, 1]])
    match = search.candidates.get().matches.get()
    return Submission({"version": 1}, url=reverse("match-orient", args=[match.uuid]))


def build_outcome_undo(route_fixtures):
    outcomes.record_outcome(route_fixtures.instances["case"], by=route_fixtures.examiner, method="dna", name="Maja")
    return Submission({"version": 1, "reason": "The samples were swapped"})


def build_photograph_conversion(route_fixtures):
    radiograph = route_fixtures.instances["exhibit"].radiographs.all()[0]
    return Submission(
        {"version": radiograph.exhibit.version}, url=reverse("radiograph-convert", args=[radiograph.uuid])
    )


def build_job_retry(route_fixtures):
    Job.objects.filter(pk=route_fixtures.instances["job"].pk).update(state=Job.State.FAILED)
    return Submission()


def build_assignment(route_fixtures):
    case = factories.create_case(route_fixtures.instances["incident"])
    return Submission(user=route_fixtures.examiner, url=reverse("case-take", args=[case.uuid]))


def build_fragment_link(route_fixtures):
    case = factories.create_case(route_fixtures.instances["incident"])
    other_case = factories.create_case(route_fixtures.instances["incident"])
    fields = {"reference": other_case.reference, "reason": "The fracture lines fit"}
    return Submission(fields, url=reverse("link-fragment", args=[case.uuid]))


def build_dismissal(route_fixtures):
    subject = factories.create_subject(route_fixtures.instances["incident"])
    url = reverse("board-set-aside", args=[route_fixtures.instances["case"].uuid, subject.uuid])
    return Submission({"reason": "Too young"}, url=url)


def build_role_change(route_fixtures):
    return Submission({"user": User.objects.create_user("newcomer").username, "role": 1})


def build_erasure(route_fixtures):
    return Submission(
        {"authority": "Order 7", "override": "Ordered", "reference": route_fixtures.instances["subject"].reference}
    )


def build_merge(route_fixtures):
    return Submission({"keep": route_fixtures.instances["subject"].uuid})


def create_action_builder(model_name, action):
    def build_submission(route_fixtures):
        return Submission({"action": action, "index": 0, "_selected_action": route_fixtures.instances[model_name].pk})

    return build_submission


def build_password_change(route_fixtures):
    user = User.objects.create_user("changer", password=factories.PASSWORD)
    new_passwords = dict.fromkeys(["new_password1", "new_password2"], "another long password")
    return Submission({"old_password": factories.PASSWORD, **new_passwords}, user=user)


CHART_FIELDS = {"source": "Dr Berg", "action": "save"}
SUBMISSION_BUILDERS = {
    "account": build_password_change,
    "notation": create_builder(notation="Universal"),
    "sign-out": create_builder(),
    "office": create_builder(name="County Medical Examiner"),
    "qualifications": create_builder(qualifications="DDS"),
    "incident-new": create_builder(name="Flood"),
    "incident-edit": create_builder(name="Flood"),
    "incident-role": build_role_change,
    "case-new": create_builder(reference="PM-new"),
    "case-edit": create_builder(notes="Found ashore"),
    "case-outcome": create_builder(method="dna", name="Maja Lindqvist"),
    "case-outcome-undo": build_outcome_undo,
    "case-take": build_assignment,
    "case-comment": create_builder(text="Seen."),
    "job-retry": build_job_retry,
    "search-start": create_builder(),
    "search-again": create_builder(),
    "scan": create_versioned_builder("ctscan", arches=json.dumps([CONTROL_POINTS])),
    "radiograph-correct": build_correction,
    "radiograph-orient": create_versioned_builder("radiograph", move="left"),
    "radiograph-edit": create_builder(spacing_mm="0.02"),
    "radiograph-convert": build_photograph_conversion,
    "radiograph-export": create_builder(),
    "match-orient": build_matched_orientation,
    "light-box-alignment": build_point_pairs,
    "light-box-points": build_point_pairs,
    "concordance-point": build_point_note,
    "board-search": create_builder(),
    "board-set-aside": build_dismissal,
    "board-put-back": create_builder(),
    "board-duplicate": create_builder(different="yes"),
    "board-overlap": create_builder(different="yes"),
    "am-chart": create_builder(**CHART_FIELDS),
    "chart": create_builder(**CHART_FIELDS),
    "am-history": create_builder(notation="FDI", lines="2019-03-14 #36 MO amalgam"),
    "dental-age": create_builder(M2="R.5"),
    "retire-chart": create_versioned_builder("chart"),
    "comparison": build_review,
    "request-review": build_review_request,
    "confirm-identity": build_presumed_identity,
    "case-confirm-identity": build_presumed_identity,
    "examination": create_builder(findings="A gold crown"),
    "subject-edit": create_builder(given_names="Liv"),
    "overrule": build_outcome_override,
    "send-back": build_send_back,
    "withdraw": start_review,
    "amend": lambda route_fixtures: Submission({"reason": "A new film"}, user=route_fixtures.examiner),
    "drop-amendment": start_amendment,
    "dismiss-notices": create_builder(),
    "link-fragment": build_fragment_link,
    "unlink-fragment": create_builder(),
    "am-upload": build_upload,
    "pm-upload": build_upload,
    "exhibit-retire": create_versioned_builder("exhibit"),
    "exhibit-restore": build_exhibit_restoration,
    "exhibit-sheet": create_builder(),
    "admin:matching_subject_add": create_builder(reference="AM-new"),
    "admin:matching_subject_change": create_builder(notes="Wore a brace"),
    "admin:matching_subject_changelist": create_action_builder("subject", "reanalyse_records"),
    "admin:matching_subject_merge": build_merge,
    "admin:matching_subject_erase": build_erasure,
    "admin:matching_exhibit_change": create_builder(source="Dr Berg"),
    "admin:matching_radiograph_change": create_builder(taken_on="2020-01-02"),
    "admin:matching_exhibit_changelist": create_action_builder("exhibit", "retire_records"),
    "admin:matching_radiograph_changelist": create_action_builder("radiograph", "reanalyse_records"),
    "admin:matching_import_add": build_import,
    "admin:matching_import_detail": create_builder(do="start"),
    "admin:auth_user_change": create_builder(first_name="Liv"),
    "admin:auth_user_password_change": create_builder(password1=factories.PASSWORD, password2=factories.PASSWORD),
    "admin:auth_user_add": create_builder(username="new", password1=factories.PASSWORD, password2=factories.PASSWORD),
}
