"""Loads the demonstration data into its own store."""

import multiprocessing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection

from dentweb.data_directory import get_or_create_secret
from matching.common.parallel import parallel_map
from matching.lab.demo import casework
from matching.lab.demo.people import LAST_SEEN_DATE, NAMES, DemoFile, DemoPerson
from matching.lab.demo.warm_up import compile_search
from matching.models import Case, EventAction, Incident, Queue, Role, Subject
from matching.services.core import custody_log, jobs
from matching.services.core.errors import ServiceError
from matching.services.intake import uploads
from matching.services.reconciliation import reconciliation_requests
from matching.services.records import cases, incidents
from matching.services.search import search_requests

USERNAMES = ("examiner", "reviewer", "viewer", "admin")
FIRST_STANDING_NUMBER = 13  # lower person numbers belong to the ferry incident
WITH_ANGIOGRAM = (8, 9, 13, 14)
# Person numbers of the cases. The first five are advanced through comparison and review.
IN_CASEWORK = (0, 1, 2, 3, 4)
CT_ONLY = 5
ORDINARY = 6
MIRRORED = 7
BOTH_MODALITIES = 8
UNSEARCHED = 10
SAMPLE_UPLOAD = 12
ANGIOGRAM_ONLY = 13
NOT_ENROLLED = 99
CASES = (
    *IN_CASEWORK,
    ANGIOGRAM_ONLY,
    BOTH_MODALITIES,
    NOT_ENROLLED,
    MIRRORED,
    ORDINARY,
    UNSEARCHED,
    SAMPLE_UPLOAD,
    CT_ONLY,
)


@dataclass(frozen=True)
class DemoData:
    """The loaded records. `people`, `subjects` and `cases` are keyed by person number, which is the ground truth."""

    incident: Incident
    users: dict[str, User]
    people: dict[int, DemoPerson]
    subjects: dict[int, Subject]
    cases: dict[int, Case]


def ensure_loaded(track: Callable[..., Iterable[Any]]) -> str:
    """Load the demonstration data unless it is already loaded, and return the password of its accounts."""
    if not settings.DEMO:
        raise ServiceError("The demonstration is loaded only into a store of its own.")
    password = get_or_create_secret(settings.DATA_DIR / "demo-password", 9)
    marker_path = settings.DATA_DIR / "demo-loaded"
    if not (marker_path.exists() and User.objects.exists()):
        if User.objects.exists():  # an earlier load was interrupted
            call_command("flush", interactive=False, verbosity=0)
        load_demo(password, track)
        marker_path.touch()
    return password


def load_demo(password: str, track: Callable[..., Iterable[Any]] = lambda items, **options: items) -> DemoData:
    """Create the users, incidents, subjects and cases, then import, search and advance the cases."""
    compile_process = multiprocessing.get_context("spawn").Process(target=compile_search, daemon=True)
    compile_process.start()
    password_hash = make_password(password)
    users = {
        name: User.objects.create(
            username=name, password=password_hash, is_superuser=name == "admin", is_staff=name == "admin"
        )
        for name in USERNAMES
    }
    admin, examiner = users["admin"], users["examiner"]
    routine = incidents.create_incident(by=admin, name="Routine work", standing=True)
    ferry = incidents.create_incident(by=admin, name="Harbour ferry", searches_standing=True)
    for incident in (routine, ferry):
        for name, role in [("examiner", Role.EXAMINER), ("reviewer", Role.EXAMINER), ("viewer", Role.VIEWER)]:
            incidents.set_role(incident, users[name], role, by=admin)

    demo = DemoData(ferry, users, {number: DemoPerson(number) for number in [*range(len(NAMES)), NOT_ENROLLED]}, {}, {})
    for number in range(len(NAMES)):
        demo.subjects[number] = _create_subject(
            demo.people[number], ferry if number < FIRST_STANDING_NUMBER else routine, admin
        )
    for number in CASES:
        demo.cases[number] = cases.create_case(
            ferry,
            by=examiner,
            reference=f"PM-{len(demo.cases) + 1:03}",
            assignee=None if number == UNSEARCHED else examiner,
            found_on=LAST_SEEN_DATE.replace(day=16 + number % 3),
            found_at=("Car deck", "North shore", "Forward lounge")[number % 3],
            synthetic=True,
        )

    def import_side(side: str, owners: Mapping[int, Subject | Case]) -> None:
        imports = parallel_map(lambda number: _import_files(demo.people[number], owners[number], examiner), owners)
        list(track(imports, desc=f"Making and analysing {side} radiographs", total=len(owners)))

    import_side("AM", demo.subjects)
    import_side("PM", demo.cases)

    compile_process.join()
    cases_to_search = [case for number, case in demo.cases.items() if number not in (UNSEARCHED, SAMPLE_UPLOAD)]
    for case in track(cases_to_search, desc="Searching"):
        search_requests.request_search(case, by=examiner)
        jobs.drain_queues(Queue.SEARCH)
    _write_sample_files(demo.people[SAMPLE_UPLOAD], demo.cases[SAMPLE_UPLOAD], users["reviewer"])
    casework.advance_cases(demo)
    reconciliation_requests.request_reconciliation(
        ferry, by=examiner
    )  # left to the workers, so that the pages open sooner
    return demo


def _create_subject(person: DemoPerson, incident: Incident, by: User) -> Subject:
    family_name, given_names, sex = NAMES[person.number]
    subject = incident.subjects.create(
        reference=f"AM-{101 + person.number}",
        family_name=family_name,
        given_names=given_names,
        sex=sex,
        birth_date=person.birth_date,
        last_seen=LAST_SEEN_DATE,
        source=("Quayside Dental", "Hill Street Practice", "University Clinic")[person.number % 3],
        synthetic=True,
    )
    custody_log.record_event(by, EventAction.ADDED, subject)
    return subject


def _import_files(person: DemoPerson, owner: Subject | Case, by: User) -> None:
    try:
        for file in _generate_files(person, owner):
            supplier = owner.source if isinstance(owner, Subject) else "Mortuary"
            uploads.add_file(
                owner, file.name, file.data, by=by, supplier=supplier, taken_on=file.taken_on, modality=file.modality
            )
            jobs.drain_queues(Queue.DEFAULT)  # the match list is left to the workers
    finally:
        connection.close()  # each thread has its own connection


def _generate_files(person: DemoPerson, owner: Subject | Case) -> list[DemoFile]:
    is_postmortem = isinstance(owner, Case)
    angiograms = [person.create_angiogram(postmortem=is_postmortem)] if person.number in WITH_ANGIOGRAM else []
    if not is_postmortem:
        return [*person.create_antemortem_files(panoramic=person.number % 4 != 3), *angiograms]
    if person.number in (ANGIOGRAM_ONLY, SAMPLE_UPLOAD):
        return angiograms
    if person.number == CT_ONLY:
        return [person.create_postmortem_scan()]
    return [*person.create_postmortem_files(mirrored=person.number == MIRRORED), *angiograms]


def _write_sample_files(person: DemoPerson, case: Case, by: User) -> None:
    """Write the PM files of `person` to the data directory for users to upload, and comment on `case`."""
    sample_directory = settings.DATA_DIR / "samples"
    sample_directory.mkdir(exist_ok=True)
    for file in person.create_postmortem_files():
        (sample_directory / file.name).write_bytes(file.data)
    cases.add_comment(case, f"The films for this case are in {sample_directory}. Drop them in, then search.", by=by)
