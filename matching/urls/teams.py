"""Routes for the worklist, incidents, cases, subjects and jobs."""

from django.urls import path

from matching.models import Case, Incident, Subject
from matching.views import activity, cases, incidents, jobs, outcomes, radiographs, subjects, worklist

urlpatterns = [
    path("", worklist.show_worklist, name="worklist"),
    path("awaiting/", worklist.show_pending_work, name="worklist-awaiting"),
    path("incidents/", incidents.list_incidents, name="incidents"),
    path("incidents/new/", incidents.create_incident, name="incident-new"),
    path("incidents/<uuid:uuid>/", incidents.show_incident, name="incident"),
    path("incidents/<uuid:uuid>/edit/", incidents.edit_incident, name="incident-edit"),
    path("incidents/<uuid:uuid>/members/", incidents.set_role, name="incident-role"),
    path("incidents/<uuid:uuid>/feed/", activity.poll_incident_feed, name="incident-feed"),
    path("incidents/<uuid:uuid>/custody/", activity.show_custody_log, {"model": Incident}, name="incident-log"),
    path("incidents/<uuid:uuid>/new-case/", cases.create_case, name="case-new"),
    path("cases/new/", cases.choose_incident, name="case-choose-incident"),
    path("cases/<uuid:uuid>/", cases.show_case, name="case"),
    path("cases/<uuid:uuid>/edit/", cases.edit_case, name="case-edit"),
    path("cases/<uuid:uuid>/outcome/", outcomes.edit_outcome, name="case-outcome"),
    path("cases/<uuid:uuid>/outcome/undo/", outcomes.undo_outcome, name="case-outcome-undo"),
    path("cases/<uuid:uuid>/take/", cases.claim_case, name="case-take"),
    path("cases/<uuid:uuid>/radiographs/", radiographs.poll_radiographs, {"model": Case}, name="case-radiographs"),
    path("cases/<uuid:uuid>/discussion/", activity.poll_discussion, name="case-discussion"),
    path("cases/<uuid:uuid>/comments/", activity.add_comment, name="case-comment"),
    path("cases/<uuid:uuid>/custody/", activity.show_custody_log, {"model": Case}, name="case-log"),
    path("subjects/", subjects.list_subjects, name="subjects"),
    path("subjects/<uuid:uuid>/", subjects.show_subject, name="subject"),
    path("subjects/<uuid:uuid>/edit/", subjects.edit_subject, name="subject-edit"),
    path(
        "subjects/<uuid:uuid>/radiographs/",
        radiographs.poll_radiographs,
        {"model": Subject},
        name="subject-radiographs",
    ),
    path("subjects/<uuid:uuid>/custody/", activity.show_custody_log, {"model": Subject}, name="subject-log"),
    path("jobs/<uuid:uuid>/retry/", jobs.retry_job, name="job-retry"),
    path("health/", jobs.check_health, name="health"),
]
