"""What signed reports say about searches."""

from matching.engine.search.scoring_version import SCORING_VERSION
from matching.engine.types.versions import FEATURE_VERSION
from matching.services.storage import blob_store
from tests import casework, factories
from tests.search_results import save_search


def test_report_explains_verdict_without_naming_other_subjects(examiner, teammate, incident, case, subject):
    other_subject = factories.create_subject(incident, reference="AM-777", family_name="Okafor")
    save_search(case, dental=[(subject, 20, 1e-8)], angiography=[(other_subject, 30, 1e-9), (subject, 1, 0.9)])
    snapshot = casework.sign_comparison(case, subject, examiner, teammate).snapshots.get()
    text = casework.extract_pdf_text(blob_store.REPORTS.read(snapshot.report))
    assert "The teeth point to this person, but the angiogram points to another subject (candidate 2)." in text
    assert "Ranked 1 by teeth, with a score of 20.0; chance of a coincidental match: far less than 1 in 500" in text
    assert "Ranked 2 by angiogram, with a score of 1.0" in text
    assert f"feature version {FEATURE_VERSION}, scoring version {SCORING_VERSION}" in text
    for identifier in ("Okafor", "AM-777"):
        assert identifier not in text + snapshot.text
