"""The 2021 angiography paper's classifier: standardised 1-NN on the 413 LBP features with the highest NCA weights."""

import io
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from matching.engine.extraction.angiography.lbp_features import FEATURE_COUNT
from matching.engine.matchers.lbp_nca.nca import fit_feature_weights
from matching.engine.types.enums import Term
from matching.engine.types.geometry import Array, compute_resize_transform
from matching.engine.types.query import Query
from matching.engine.types.ranking import Candidate, Match, Ranking, Verdict
from matching.engine.types.template import FeatureTemplate

SELECTED_FEATURE_COUNT = FEATURE_COUNT // 6
# Used for a feature that is constant in the gallery: about one pixel's contribution to a full-size histogram.
MIN_STD = 1e-5
# These limit the training set to three times the paper's, which takes about a second to fit.
MAX_RUNS = 400
MAX_FRAMES_PER_RUN = 16

SubjectProbe = tuple[str, int]  # a subject, and an index into Query.radiographs


@dataclass(frozen=True)
class LbpModel:
    """The selected features and their scales. It contains no feature vector and no subject's name."""

    selected_features: Array  # column indices, by descending weight
    feature_stds: Array  # one for each selected feature

    @classmethod
    def fit(cls, features: Array, labels: Sequence[object] | Array) -> "LbpModel":
        """Fit to `features` of shape (count, FEATURE_COUNT), where `labels` gives the subject of each row."""
        _, class_indices, class_sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
        stds = np.maximum(features.std(axis=0), MIN_STD)
        if len(features) == 1:
            stds = np.ones_like(stds)
        if len(class_sizes) < 2 or class_sizes.max() < 2:
            # NCA needs both same-class and other-class neighbours. Without them every feature is selected.
            return cls(np.arange(FEATURE_COUNT), stds)
        standardised_features = (features - features.mean(axis=0)) / stds
        weights = fit_feature_weights(standardised_features, class_indices)
        selected_features = np.argsort(-weights, kind="stable")[:SELECTED_FEATURE_COUNT]
        return cls(selected_features, stds[selected_features])

    @classmethod
    def fit_to_runs(
        cls, subjects: Mapping[int, str], load_template: Callable[[int], FeatureTemplate]
    ) -> "LbpModel | None":
        """Fit to the gallery runs whose keys are in `subjects`. Return None if none has LBP features."""
        # Sorting by a hash of the subject keeps each subject's runs together, in an order unrelated to the name.
        keys = sorted(subjects, key=lambda key: (zlib.crc32(subjects[key].encode()), key))
        run_features = []
        labels: list[str] = []
        for key in keys[:MAX_RUNS]:
            features = load_template(key).lbp_features
            if features is not None:
                frame_step = math.ceil(len(features) / MAX_FRAMES_PER_RUN)
                sampled_features = features[::frame_step]
                run_features.append(sampled_features)
                labels += [subjects[key]] * len(sampled_features)
        return cls.fit(np.concatenate(run_features), labels) if run_features else None

    def standardise_features(self, features: Array) -> Array:
        """Return the selected columns of `features` divided by their stds. Distances need no centring."""
        return features[:, self.selected_features] / self.feature_stds

    def to_bytes(self) -> bytes:
        """Return the model as an .npz file. Its keys are stored and must not change."""
        buffer = io.BytesIO()
        np.savez(buffer, kept=self.selected_features, spread=self.feature_stds)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "LbpModel":
        arrays = np.load(io.BytesIO(data))
        return cls(arrays["kept"], arrays["spread"])


class _FramePair(NamedTuple):
    distance: float
    am_key: int
    pm_frame: int
    am_frame: int


def rank_subjects(query: Query, model: LbpModel | None = None) -> Ranking:
    """Rank subjects by the mean distance from each PM frame to the subject's nearest frame.

    For one PM frame this is the paper's 1-NN. Only `query.subjects` are compared. If `model` is None, one is fitted
    to them.
    """
    probe_features = {
        index: template.lbp_features
        for index, template in enumerate(query.radiographs)
        if template.lbp_features is not None
    }
    if not probe_features:
        return Ranking(Verdict.UNSEARCHABLE, reason="None of the PM images is an angiogram.")
    if model is None:
        model = LbpModel.fit_to_runs(query.subjects, query.load_template)
    if model is None or not query.subjects:
        return Ranking(Verdict.NOTHING_COMPARABLE, reason="No AM angiogram is on file to compare with.")
    min_distances, nearest_pairs = _find_nearest_frames(query, model, probe_features)

    def build_match(subject: str, probe_index: int) -> Match:
        pair = nearest_pairs[subject, probe_index]
        mean_distance = float(min_distances[subject, probe_index].mean())
        # LBP histograms carry no position, so the transform only maps one frame's extent onto the other's.
        transform = compute_resize_transform(query.radiographs[probe_index].size, query.load_template(pair.am_key).size)
        return Match(
            pm=probe_index,
            am=pair.am_key,
            transform=transform,
            score=-mean_distance,
            terms={Term.LBP_DISTANCE: mean_distance},
            frames=(pair.pm_frame, pair.am_frame),
            copy=pair.distance == 0,
        )

    scores = {}
    for subject, _ in min_distances:
        frame_distances = np.concatenate([min_distances[subject, index] for index in probe_features])
        scores[subject] = -float(frame_distances.mean())
    ranked_subjects = sorted(scores, key=lambda subject: -scores[subject])
    candidates = tuple(
        Candidate(subject, scores[subject], tuple(build_match(subject, index) for index in probe_features))
        for rank, subject in enumerate(ranked_subjects)
        if rank < query.max_candidates or subject in query.named_subjects
    )
    return Ranking(Verdict.UNCALIBRATED, candidates)


def _find_nearest_frames(
    query: Query, model: LbpModel, probe_features: Mapping[int, Array]
) -> tuple[dict[SubjectProbe, Array], dict[SubjectProbe, _FramePair]]:
    """Return, by subject and PM run, the minimum distance from each PM frame and the nearest pair of frames."""
    probes = {index: model.standardise_features(features) for index, features in probe_features.items()}
    min_distances: dict[SubjectProbe, Array] = {}
    nearest_pairs: dict[SubjectProbe, _FramePair] = {}
    for completed_count, (am_key, subject) in enumerate(query.subjects.items(), 1):
        features = query.load_template(am_key).lbp_features
        if features is not None:
            gallery_features = model.standardise_features(features)
            for probe_index, probe in probes.items():
                key = (subject, probe_index)
                distances = cdist(probe, gallery_features)
                min_distances[key] = np.minimum(distances.min(axis=1), min_distances.get(key, np.inf))
                pm_frame, am_frame = divmod(int(distances.argmin()), len(gallery_features))
                pair = _FramePair(float(distances.min()), am_key, pm_frame, am_frame)
                nearest_pairs[key] = min(pair, nearest_pairs.get(key, pair))
        query.report_progress(completed_count / len(query.subjects))
    return min_distances, nearest_pairs
