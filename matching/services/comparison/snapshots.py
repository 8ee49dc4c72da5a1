"""Creation of the immutable snapshot and PDF of a signed comparison, and verification of signed reports' hashes."""

import hashlib
from collections.abc import Iterator, Sequence

from matching.models import Comparison, Event, EventAction, Opinion, Snapshot
from matching.services.comparison.evidence_set import EvidenceSet, serialize_and_hash
from matching.services.storage import blob_references, blob_store


def prepare_snapshot(comparison: Comparison, evidence: EvidenceSet, opinions: Sequence[Opinion]) -> Snapshot:
    """Return the unsaved snapshot of one opinion or two concurring ones, after storing its PDF."""
    # The drawing and PDF libraries take about a second to import, and only reports need them.
    from matching.services.comparison import report_contents

    first_opinion = opinions[0]
    earlier_opinions = comparison.opinions.filter(round__lt=first_opinion.round).select_related("examiner")
    draft = report_contents.build_draft(comparison, evidence, opinions)
    report_contents.add_history(draft, comparison, opinions, earlier_opinions)
    text, sha256 = serialize_and_hash(draft.contents)
    return Snapshot(
        comparison=comparison,
        number=draft.contents["version"],
        round=first_opinion.round,
        conclusion=first_opinion.conclusion,
        text=text,
        sha256=sha256,
        report=blob_store.REPORTS.put(draft.render_pdf(sha256)),
    )


def find_integrity_errors() -> Iterator[str]:
    """Yield a message for each snapshot or PDF, of either kind of report, whose SHA-256 is not the one logged."""
    events = Event.objects.filter(action__in=[EventAction.SIGNED, EventAction.FILED])
    logged_digests = set(events.values_list("target", "digest"))
    for reference in (blob_references.REPORTS, blob_references.EXAMINATIONS):
        for snapshot in reference.get_rows().iterator(chunk_size=100):
            digest = hashlib.sha256(snapshot.text.encode()).hexdigest()
            if digest != snapshot.sha256 or (snapshot.uuid, digest) not in logged_digests:
                yield f"Signed snapshot {snapshot.uuid} has been altered."
            if (snapshot.uuid, snapshot.report) not in logged_digests or not reference.store.is_intact(snapshot.report):
                yield f"The report of signed snapshot {snapshot.uuid} is missing or has been altered."
