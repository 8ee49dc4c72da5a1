"""Recognizes an erased person in a bulk import, without storing who they were.

An erasure keeps fingerprints: HMACs under SECRET_KEY, which is in neither the database nor a backup. Files are
recognized by the SHA-256 values that the custody log already holds.
"""

import json
from datetime import date
from functools import cached_property

from django.utils import timezone
from django.utils.crypto import salted_hmac

from matching.common.name_matching import split_words
from matching.models import Event, EventAction, Exhibit, Incident, Subject


def normalize_reference(reference: str) -> str:
    """Return the form in which two spellings of one reference are equal."""
    return " ".join(reference.casefold().split())


def compute_reference_fingerprint(incident: Incident, reference: str) -> str:
    return _compute_fingerprint(incident, "reference", normalize_reference(reference))


def compute_fingerprints(subject: Subject) -> set[str]:
    """Return the fingerprints of the reference of `subject`, and of its name together with its birth date."""
    incident = subject.incident
    fingerprints = {compute_reference_fingerprint(incident, subject.reference)}
    if subject.birth_date and subject.name:
        full_name, short_name = _build_name_keys(subject.family_name, subject.given_names, subject.birth_date)
        fingerprints.add(_compute_fingerprint(incident, "full name", full_name))
        fingerprints.add(_compute_fingerprint(incident, "short name", short_name))
    return fingerprints


class TombstoneIndex:
    """The erasures of one incident, as of construction. Each lookup returns the date of erasure, or None."""

    def __init__(self, incident: Incident) -> None:
        self._incident = incident
        erasures = list(incident.erasures.order_by("pk").values_list("fingerprints", "created_at"))
        self.erasure_count = len(erasures)
        self._dates_by_fingerprint = {
            fingerprint: timezone.localdate(created_at)
            for fingerprints, created_at in erasures
            for fingerprint in fingerprints
        }

    def find_reference(self, reference: str) -> date | None:
        if not self._dates_by_fingerprint:
            return None
        return self._dates_by_fingerprint.get(compute_reference_fingerprint(self._incident, reference))

    def find_name(self, family_name: str, given_names: str, birth_date: date | None) -> date | None:
        """Return the erasure date for this name and `birth_date`, or None.

        Middle names may be absent on one side but must not differ, because twins can share all other fields.
        """
        if not birth_date or not self._dates_by_fingerprint:
            return None
        full_name, short_name = _build_name_keys(family_name, given_names, birth_date)
        for kind, key in [("full name", full_name), ("short name", full_name), ("full name", short_name)]:
            if erased_on := self._dates_by_fingerprint.get(_compute_fingerprint(self._incident, kind, key)):
                return erased_on
        return None

    def find_file(self, sha256: str) -> date | None:
        """Return the erasure date of the file with `sha256`, or None if not erased or still in an exhibit."""
        erased_on = self._dates_by_digest.get(sha256)
        return erased_on if erased_on and not Exhibit.objects.filter(sha256=sha256).exists() else None

    @cached_property
    def _dates_by_digest(self) -> dict[str, date]:
        if not self.erasure_count:
            return {}
        erasure_events = Event.objects.filter(incident=self._incident.uuid, action=EventAction.ERASED)
        erasure_times = dict(erasure_events.values_list("target", "at"))
        uploads = Event.objects.filter(action=EventAction.UPLOADED, target__in=erasure_events.values("target"))
        return {
            digest: timezone.localdate(erasure_times[target])
            for digest, target in uploads.values_list("digest", "target")
            if target in erasure_times
        }


def _build_name_keys(family_name: str, given_names: str, birth_date: date) -> tuple[str, str]:
    """Return order-independent keys of the name and birth date: with all given names, and with only the first."""
    family_words, given_words = split_words(family_name), split_words(given_names)
    full_name = " ".join(sorted(family_words + given_words))
    short_name = " ".join(sorted(family_words + given_words[:1]))
    return f"{full_name} {birth_date}", f"{short_name} {birth_date}"


def _compute_fingerprint(incident: Incident, kind: str, key: str) -> str:
    message = json.dumps([str(incident.uuid), kind, key])
    return salted_hmac("erasure fingerprint", message, algorithm="sha256").hexdigest()[:32]
