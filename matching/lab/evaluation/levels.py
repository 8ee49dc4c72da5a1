"""Trials at the dental paper's three levels: subject, image and tooth pair."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from matching.engine.matchers.chen_jain.parzen import load_default_fusion
from matching.engine.matchers.chen_jain.ranker import build_row_variants, build_rows
from matching.engine.matchers.chen_jain.rows import ToothRows, UnitComparisons
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Array
from matching.engine.types.query import Query
from matching.engine.types.ranking import Candidate, Ranking, Verdict
from matching.lab.evaluation.curves import Trial, compute_rank
from matching.lab.evaluation.labelled import LabelledRadiograph, PersonRecords
from matching.lab.tables import Cell, Table

MAX_LISTED_RANK = Query.max_candidates

SearchResult = tuple[PersonRecords, Ranking]
ToothPairId = tuple[str, frozenset[int]]  # (person, FDI numbers)


def create_subject_trial(case: PersonRecords, ranking: Ranking) -> Trial:
    """Return the rank of the genuine subject of `case` in `ranking`."""
    genuine = [candidate.score for candidate in ranking.candidates if candidate.subject == case.person]
    impostors = [candidate.score for candidate in ranking.candidates if candidate.subject != case.person]
    return Trial(case.person, compute_rank(genuine, impostors))


def build_verdict_table(enrolled: Sequence[SearchResult], impostors: Sequence[SearchResult]) -> Table:
    """Count the verdicts of rank-1 hits, of misses and of `impostors`, whose subjects are not enrolled."""
    groups = {
        "Right person first": [ranking for case, ranking in enrolled if create_subject_trial(case, ranking).rank == 1],
        "Right person not first": [
            ranking for case, ranking in enrolled if create_subject_trial(case, ranking).rank > 1
        ],
        "Not on file": [ranking for _, ranking in impostors],
    }
    rows: list[list[Cell]] = []
    for name, rankings in groups.items():
        counts = Counter(ranking.verdict for ranking in rankings)
        rows.append([name, len(rankings), *(counts[verdict] for verdict in Verdict)])
    note = "Credible in the last two rows is a wrong name. Every other verdict is an abstention."
    top_candidates = [ranking.candidates[0] for _, ranking in enrolled if ranking.candidates]
    copy_count = sum(any(match.copy for match in candidate.matches) for candidate in top_candidates)
    if copy_count:
        note += f" Cases with a PM image that is a copy of an AM one, which flatters every rate: {copy_count}."
    return Table(
        "Verdicts", ["Cases", "All", *(verdict.replace("_", " ").capitalize() for verdict in Verdict)], rows, note
    )


def run_image_trial(
    pm: LabelledRadiograph, am: Sequence[LabelledRadiograph], galleries: Mapping[Modality, Gallery]
) -> Trial | None:
    """Rank `pm` against the AM radiographs of its modality, which `am` lists by gallery key.

    Return None if there is no genuine counterpart: the person has no such radiograph, or none shares a labelled tooth.
    """
    modality = pm.description.modality
    teeth = set(pm.fdi_by_tooth_index.values())
    same_person = [radiograph for radiograph in am if radiograph.person == pm.person]
    if not any(
        not teeth or not radiograph.fdi_by_tooth_index or teeth & set(radiograph.fdi_by_tooth_index.values())
        for radiograph in same_person
    ):
        return None
    per_image_gallery = replace(galleries[modality], subjects={key: str(key) for key in galleries[modality].subjects})
    genuine: list[float] = []
    impostors: list[float] = []
    for candidate in gallery.search_galleries(
        {modality: [pm.description]}, {modality: per_image_gallery}
    ).ranking.candidates:
        matched = am[int(candidate.subject)]
        is_genuine = matched.person == pm.person and _has_correct_tooth_pairs(candidate, pm, matched)
        (genuine if is_genuine else impostors).append(candidate.score)
    return Trial(pm.person, compute_rank(genuine, impostors))


def _has_correct_tooth_pairs(candidate: Candidate, pm: LabelledRadiograph, am: LabelledRadiograph) -> bool:
    """Return whether most labelled tooth pairs have equal FDI numbers. True if no pair is labelled."""
    agreements = [
        pm.fdi_by_tooth_index[pm_index] == am.fdi_by_tooth_index[am_index]
        for match in candidate.matches
        for pm_index, am_index in match.teeth
        if pm_index in pm.fdi_by_tooth_index and am_index in am.fdi_by_tooth_index
    ]
    return not agreements or 2 * sum(agreements) > len(agreements)


class ToothGallery:
    """Every AM pair of neighbouring teeth, for ranking by the paper's d_f."""

    def __init__(self, am: Sequence[LabelledRadiograph]) -> None:
        self._am = [(radiograph, build_rows(radiograph.description)) for radiograph in am]
        self._pair_ids = [pair_id for radiograph, rows in self._am for pair_id in _list_pair_ids(radiograph, rows)]
        self._labelled_ids = set(self._pair_ids) - {None}

    def __len__(self) -> int:
        return len(self._pair_ids)

    def run_trials(self, pm: LabelledRadiograph) -> list[Trial]:
        """Return one trial for each labelled PM tooth pair that is also a labelled AM pair."""
        min_distances: dict[ToothPairId, Array] = {}
        for rows in build_row_variants(pm.description):
            for unit, pair_id in enumerate(_list_pair_ids(pm, rows)):
                if pair_id is not None and pair_id in self._labelled_ids:
                    min_distances[pair_id] = np.minimum(
                        min_distances.get(pair_id, np.inf), self._compute_distances(rows, unit)
                    )
        trials = []
        for pair_id, distances in min_distances.items():
            genuine = np.array([pair_id == other for other in self._pair_ids])
            trials.append(Trial(pm.person, compute_rank(-distances[genuine], -distances[~genuine])))
        return trials

    def _compute_distances(self, pm: ToothRows, unit: int) -> Array:
        jaw = next(jaw for jaw, span in pm.spans.items() if unit in span)
        distances = [np.full(len(rows.units.teeth), np.inf) for _, rows in self._am]
        for image_distances, (_, am) in zip(distances, self._am):
            if span := am.spans.get(jaw):
                couples = np.array([(unit, other) for other in span])
                image_distances[span] = UnitComparisons.compare_units(
                    pm.units, am.units, couples, load_default_fusion()
                ).fused_distances
        return np.concatenate(distances)


def _list_pair_ids(radiograph: LabelledRadiograph, rows: ToothRows) -> list[ToothPairId | None]:
    fdi_by_tooth_index = radiograph.fdi_by_tooth_index
    return [
        (radiograph.person, frozenset((fdi_by_tooth_index[left], fdi_by_tooth_index[right])))
        if {left, right} <= fdi_by_tooth_index.keys()
        else None
        for left, right in rows.units.teeth.tolist()
    ]
