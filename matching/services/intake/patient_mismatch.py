"""Detection and resolution of files whose patient metadata conflicts with the record that they are added to."""

from dataclasses import asdict, replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from matching.models import Case, EventAction, Exhibit, Subject
from matching.models.intake import ExhibitKind, NamedPatient
from matching.readers.images.parsed_file import FileMetadata, Patient
from matching.readers.images.patients import list_conflicting_fields
from matching.services.analysis import analyzer, scan_processing
from matching.services.core import optimistic_locking
from matching.services.core.errors import ConflictError

ACCEPTED_BY_MERGE = "A record of that patient has since been merged with this one."


def build_patient(subject: Subject) -> Patient:
    sex = subject.sex[:1].upper()
    return Patient(subject.family_name, subject.given_names, subject.reference, subject.birth_date, sex)


def find_differences(patient: Patient, subject: Subject) -> list[str]:
    """Return the fields in which `patient` differs from `subject`, allowing the name of any record merged into it."""
    subject_patient = build_patient(subject)
    fields = list_conflicting_fields(patient, subject_patient)
    if "name" not in fields:
        return fields
    for merged in subject.merged.exclude(family_name=""):
        alias = replace(
            subject_patient, family_name=merged.family_name, given_names=merged.given_names or subject.given_names
        )
        fields = min(fields, list_conflicting_fields(patient, alias), key=len)
    return fields


def select_name_group(owner: Subject | Case, metadata: FileMetadata) -> Patient | None:
    """Return the file's patient under the first spelling of the name that agrees with `owner`, or else the first."""
    if isinstance(owner, Subject) and metadata.patient and metadata.patient_aliases:
        for patient in (metadata.patient, *metadata.patient_aliases):
            if "name" not in find_differences(patient, owner):
                return patient
    return metadata.patient


def describe_mismatch(owner: Subject | Case, patient: Patient) -> str:
    """Return a message that says how `patient` conflicts with `owner`, or "" if they are compatible."""
    accepted_exhibits = owner.exhibits.active().filter(
        Q(kind=ExhibitKind.IMAGE) | Q(kind=ExhibitKind.VOLUME, scan__isnull=False)
    )
    accepted_patients = NamedPatient.objects.filter(exhibit__in=accepted_exhibits)
    if accepted_patients.filter(**asdict(patient)).exists():
        return ""
    if isinstance(owner, Case):
        return _describe_case_mismatch(owner, patient)
    if fields := find_differences(patient, owner):
        verb = "differs" if len(fields) == 1 else "differ"
        return f"The file names {patient}, whose {' and '.join(fields)} {verb} from this record's."
    first_patient = accepted_patients.order_by("pk").first()
    if first_patient is None or (owner.name and owner.birth_date):
        return ""
    fields = list_conflicting_fields(patient, first_patient.to_patient())
    is_alias = fields == ["name"] and owner.name and owner.merged.exists()
    if fields and not is_alias:
        return f"The file names {patient}, but an earlier file of this record names {first_patient}."
    return ""


def _describe_case_mismatch(case: Case, patient: Patient) -> str:
    """Compare `patient` with the incident's case references, which a mortuary enters as the patient ID or name."""
    reference_filter = Q(reference__iexact=patient.identifier) | Q(reference__iexact=patient.family_name)
    labelled_cases = list(case.incident.cases.filter(reference_filter))
    if labelled_cases and case not in labelled_cases:
        return f"The file is labelled for case {labelled_cases[0]}, not {case}."
    return ""


def list_related_mismatches(exhibit: Exhibit) -> list[Exhibit]:
    """Return the owner's queried exhibits that have the same patient as `exhibit`, such as all files of one disc."""
    patient_fields = asdict(exhibit.patient.to_patient())
    lookups = {f"patient__{name}": value for name, value in patient_fields.items()}
    return list(exhibit.owner.exhibits.active().filter(kind=ExhibitKind.QUERIED, **lookups))


@transaction.atomic
def resolve_mismatch(exhibit: Exhibit, *, same_person: bool, by: User) -> None:
    """Accept `exhibit` and its related mismatches if `same_person` is true, else retire them."""
    if exhibit.kind != ExhibitKind.QUERIED or exhibit.retired_at:
        raise ConflictError("Someone has already answered this question. Reload to see how.")
    for related_exhibit in list_related_mismatches(exhibit):
        if same_person:
            accept_exhibit(related_exhibit, reason="An examiner confirmed that it belongs here.", by=by)
        else:
            optimistic_locking.save_changes(
                related_exhibit,
                by=by,
                version=related_exhibit.version,
                action=EventAction.DISMISSED,
                retired_at=timezone.now(),
            )


def accept_exhibit(exhibit: Exhibit, *, reason: str, by: User) -> None:
    """Make the radiographs of a queried `exhibit` searchable, and append `reason` to its note."""
    has_films = exhibit.radiographs.filter(is_photograph=False).exists()
    changes = {"kind": ExhibitKind.IMAGE if has_films else ExhibitKind.PHOTOGRAPH, "note": f"{exhibit.note} {reason}"}
    if hasattr(exhibit, "scan"):
        changes["kind"] = ExhibitKind.VOLUME
        scan_processing.request_processing(exhibit.scan, by=by)
    optimistic_locking.save_changes(
        exhibit, by=by, version=exhibit.version, action=EventAction.PATIENT_CONFIRMED, **changes
    )
    exhibit.radiographs.update(retired_at=None)
    for radiograph in exhibit.radiographs.all():
        analyzer.request_analysis(radiograph, by=by)


def accept_matching_exhibits(subject: Subject, *, by: User) -> None:
    """Accept the queried exhibits of `subject` whose patient, after a merge, no longer differs from the record."""
    for exhibit in subject.exhibits.active().filter(kind=ExhibitKind.QUERIED).select_related("patient"):
        if not describe_mismatch(subject, exhibit.patient.to_patient()):
            accept_exhibit(exhibit, reason=ACCEPTED_BY_MERGE, by=by)
