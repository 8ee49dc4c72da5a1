"""Test helpers that create charts, submit opinions and sign comparisons."""

import pypdfium2

from matching.engine.charts import winid
from matching.engine.charts.notation import Notation
from matching.models.office import OFFICE_PK, Office
from matching.services.comparison import review, single_signature, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.records import charts


def create_chart(owner, codes, by, **chart_fields):
    """Save a chart for `owner` from the WinID string `codes`, which uses FDI tooth numbers."""
    findings = winid.parse_record(codes, Notation.FDI)
    return charts.save_chart(charts.build_blank_chart(owner), findings, by=by, **chart_fields)


def build_submission(case, subject, conclusion="positive", reasoning="The restorations agree."):
    return review.Submission(conclusion, reasoning, EvidenceSet.load(case, subject).sha256)


def submit_first_opinion(case, subject, examiner, reviewer, *opinion):
    """Submit the opinion of `examiner`. A side with no chart first gets one, because an opinion requires evidence."""
    for owner in (case, subject):
        if not owner.charts.exists():
            create_chart(owner, "36 MO-S 37 X", examiner)
    submission = build_submission(case, subject, *opinion)
    return review.submit_first_opinion(case, subject, submission, by=examiner, reviewer=reviewer)


def submit_second_opinion(case, subject, reviewer, *opinion):
    comparison = tooth_table.get_comparison(case, subject)
    review.submit_review(comparison, build_submission(case, subject, *opinion), by=reviewer)
    return comparison


def sign_comparison(case, subject, examiner, reviewer, *opinion):
    """Submit two identical opinions, and return the signed comparison. `opinion` is (conclusion, reasoning)."""
    submit_first_opinion(case, subject, examiner, reviewer, *opinion)
    return submit_second_opinion(case, subject, reviewer, *opinion)


def sign_alone(case, subject, examiner, *opinion):
    """Allow one signature in the office, and return the comparison that `examiner` has signed alone."""
    Office.objects.update_or_create(pk=OFFICE_PK, defaults={"allows_single_signature": True})
    return single_signature.sign_alone(case, subject, build_submission(case, subject, *opinion), by=examiner)


def extract_pdf_text(pdf):
    """Return the text of all pages of `pdf`, with whitespace collapsed to single spaces."""
    with pypdfium2.PdfDocument(pdf) as document:
        text = " ".join(page.get_textpage().get_text_bounded() for page in document)
    return " ".join(text.split())
