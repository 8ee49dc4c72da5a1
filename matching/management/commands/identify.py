"""The `identify` command: rank AM directories against PM directories, without a database."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matching.engine.search.gallery import SearchResult
from matching.engine.search.scoring_version import SCORING_VERSION
from matching.engine.types.enums import Modality
from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Candidate, Method, Ranking, Verdict
from matching.engine.types.versions import FEATURE_VERSION
from matching.management.base import PlainCommand, progress_bar, replace_control_characters
from matching.models.searches import VERDICT_CHOICES
from matching.reports.explanation import ADVICE_BY_VERDICT, NamedCandidate, explain_verdict
from matching.reports.modality_scores import MODALITY_LABELS, ModalityScore, list_modality_scores
from matching.reports.probability_text import format_threshold
from matching.services.offline import directory_search

MAX_TABLE_ROWS = 10  # candidates printed per modality


class Command(PlainCommand):
    help = "Rank the people in one directory as candidates for each set of remains in another. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--am", type=Path, required=True, metavar="DIR", help="a directory for each known person")
        parser.add_argument("--pm", type=Path, required=True, metavar="DIR", help="a directory for each set of remains")
        parser.add_argument("--modality", type=Modality, choices=list(Modality), help="by default the content decides")
        parser.add_argument("--method", type=Method, choices=list(Method), default=Method.FUSED)
        parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rankings here")

    def handle(self, *, am: Path, pm: Path, modality: Modality | None, method: Method, **options: Any) -> None:
        json_path = options["json"]
        if json_path:
            json_path.parent.mkdir(parents=True, exist_ok=True)  # fail on an invalid path before the search starts
        identification = directory_search.identify_cases(am, pm, modality=modality, method=method, track=progress_bar)
        for message in identification.skipped_files:
            self.stderr.write(f"Not searched: {replace_control_characters(message)}")
        if json_path:
            document = {
                "cases": {name: _serialize_result(result) for name, result in identification.results.items()},
                "seconds": identification.seconds,
                "left_out": identification.skipped_files,
                "feature_version": FEATURE_VERSION,
                "scoring_version": SCORING_VERSION,
            }
            json_path.write_text(json.dumps(document))
        for name, result in identification.results.items():
            self.stdout.write("\n".join(_format_result(name, result)) + "\n\n")
        self.stdout.write("A ranking is not an identification, and the lack of a candidate is not an exclusion.")


def _serialize_result(result: SearchResult) -> dict[str, Any]:
    """Return one case's entry in the --json document, whose keys are a public interface."""
    ranking = result.ranking
    return {
        "credible": ranking.verdict is Verdict.CREDIBLE,
        "verdict": ranking.verdict,
        "verdict_subjects": ranking.verdict_subjects,
        "reason": _explain_result(result),
        "chance_floor": ranking.min_reportable_probability,
        "threshold": ranking.threshold,
        "candidates": [_serialize_candidate(candidate, result) for candidate in ranking.candidates],
    }


def _serialize_candidate(candidate: Candidate, result: SearchResult) -> dict[str, Any]:
    probability = candidate.false_positive_probability
    modality_scores = list_modality_scores(candidate.subject, result.by_modality)
    return {
        "subject": candidate.subject,
        "score": float(candidate.score),
        "chance": None if probability is None else float(probability),
        "notes": _list_notes(candidate),
        "modalities": [_serialize_modality_score(score) for score in modality_scores],
    }


def _serialize_modality_score(score: ModalityScore) -> dict[str, Any]:
    return {
        "modality": score.modality,
        "rank": score.rank,
        "score": score.score,
        "chance": score.false_positive_probability,
        "in_verdict": score.in_verdict,
        "chance_floor": score.min_reportable_probability,
        "threshold": score.threshold,
    }


def _explain_result(result: SearchResult) -> str:
    ranking = result.ranking
    candidates = [
        NamedCandidate(
            name=candidate.subject,
            in_verdict=candidate.subject in ranking.verdict_subjects,
            scores=list_modality_scores(candidate.subject, result.by_modality),
        )
        for candidate in ranking.candidates
    ]
    sentences = [ranking.reason, explain_verdict(ranking.verdict, candidates), ADVICE_BY_VERDICT.get(ranking.verdict)]
    return " ".join(filter(None, sentences))


def _format_result(name: str, result: SearchResult) -> Iterator[str]:
    """Yield the verdict, then one table for each modality."""
    labels = dict(VERDICT_CHOICES)
    yield replace_control_characters(f"{name}: {labels[result.ranking.verdict]}. {_explain_result(result)}".rstrip())
    for modality, ranking in result.by_modality.items():
        if len(result.by_modality) > 1:
            yield f"  {MODALITY_LABELS[modality]}: {labels[ranking.verdict]}. {ranking.reason}".rstrip()
        if ranking.candidates:
            yield from _format_table(modality, ranking)


def _format_table(modality: Modality, ranking: Ranking) -> Iterator[str]:
    candidates = ranking.candidates[:MAX_TABLE_ROWS]
    width = max(len("Subject"), *(len(candidate.subject) for candidate in candidates))
    threshold_text = f" (threshold {format_threshold(ranking.threshold)})" if ranking.threshold else ""
    yield f"  Rank  {'Subject':{width}}  {'Score':>8}  Chance of a coincidental match{threshold_text}"
    for candidate in candidates:
        [score] = list_modality_scores(candidate.subject, {modality: ranking})
        remarks = "; ".join([score.probability_label, *_list_notes(candidate)])
        subject = replace_control_characters(candidate.subject)
        yield f"  {score.rank:4}  {subject:{width}}  {score.score:8.2f}  {remarks}"


def _list_notes(candidate: Candidate) -> list[str]:
    notes = {f"PM image {match.orientation}" for match in candidate.matches if match.orientation != Orientation()}
    if candidate.has_copy:
        notes.add("a PM image is a copy of an AM one, which proves nothing")
    return sorted(notes)
