"""The fused method and the keypoint baseline behind one interface, so that one loop can time both."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from matching.engine.extraction.serialization import deserialize_template, serialize_template
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.index_segments import select_entries
from matching.engine.search.dispatch import run_search
from matching.engine.types.enums import Modality
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.lab.benchmarks.distractors import DistractorGenerator
from matching.lab.benchmarks.keypoints import MAX_INDEXED_KEYPOINTS, KeypointIndex, Keypoints, count_inliers
from matching.lab.benchmarks.timing import measure_seconds, time_call
from matching.lab.evaluation.curves import compute_rank

Record = TypeVar("Record")


class ImageFeatures(NamedTuple):
    """The features of one image, for both methods."""

    template: FeatureTemplate
    keypoints: Keypoints


@dataclass(frozen=True)
class SearchResult:
    seconds: float
    is_mate_compared: bool  # the mate's record was loaded for comparison
    is_mate_first: bool


class RecordStore(Generic[Record]):
    """Real records at the first keys and generated distractors at the rest, with a log of the keys loaded."""

    def __init__(self, records: Sequence[Record], generate_distractor: Callable[[int], Record]) -> None:
        self._records = records
        self._generate_distractor = generate_distractor
        self._loaded_keys: set[int] = set()
        self._generation_seconds = 0.0

    def __getitem__(self, key: int) -> Record:
        self._loaded_keys.add(key)
        if key < len(self._records):
            return self._records[key]
        record, seconds = time_call(lambda: self._generate_distractor(key))
        self._generation_seconds += seconds
        return record

    def measure_search(self, compute_scores: Callable[[], dict[int, float]], mate_key: int) -> SearchResult:
        """Time `compute_scores`, excluding distractor generation, and evaluate the rank of `mate_key`."""
        self._loaded_keys = set()
        self._generation_seconds = 0.0
        scores, total_seconds = time_call(compute_scores)
        genuine_scores = [scores.pop(mate_key)] if mate_key in scores else []
        return SearchResult(
            seconds=total_seconds - self._generation_seconds,
            is_mate_compared=mate_key in self._loaded_keys,
            is_mate_first=compute_rank(genuine_scores, list(scores.values())) == 1,
        )


class FusedSearcher:
    """The fused method. Records are deserialized on each load, as from storage, but without disk access."""

    def __init__(self, am: Sequence[ImageFeatures], distractors: DistractorGenerator) -> None:
        self._am = am
        self._distractors = distractors
        packed_templates = [serialize_template(features.template) for features in am]
        self._store = RecordStore(packed_templates, lambda key: serialize_template(distractors.generate_template(key)))
        self._index = DescriptorIndex(Modality.DENTAL)
        self._subjects: dict[int, str] = {}

    def enrol_record(self, key: int) -> float:
        """Add record `key` to the index, and return the indexing time in seconds."""
        if key < len(self._am):
            feature_maps = self._am[key].template.feature_maps
        else:
            feature_maps = (self._distractors.generate_feature_map(key, blend_dense=False),)
        self._subjects[key] = str(key)
        return measure_seconds(lambda: self._index.add_feature_maps(key, feature_maps))

    def replicate_index(self, factor: int) -> None:
        """Grow the index by `factor` by repeating its entries under new keys, which is much faster than enrolling."""
        index = self._index
        record_count = len(self._subjects)
        for segment in index._private:
            entries = select_entries(segment, np.ones(len(segment.owners), bool))
            for replica in range(1, factor):
                index._pending.append(entries._replace(owners=np.add(entries.owners, (replica * record_count, 0))))
        self._subjects = {key: str(key) for key in range(record_count * factor)}

    @property
    def record_count(self) -> int:
        return len(self._subjects)

    def measure_index_bytes(self) -> int:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "index")
            self._index.save(path)
            return path.stat().st_size

    def run_search(self, probe: ImageFeatures, mate_key: int, *, indexed: bool) -> SearchResult:
        query = Query([probe.template], self._subjects, lambda key: deserialize_template(self._store[key]))

        def compute_scores() -> dict[int, float]:
            ranking = run_search(query, Method.FUSED, index=self._index if indexed else None)
            return {int(candidate.subject): candidate.score for candidate in ranking.candidates}

        return self._store.measure_search(compute_scores, mate_key)


class KeypointSearcher:
    """The RootSIFT baseline, with the same shortlist length as the fused method."""

    def __init__(self, am: Sequence[ImageFeatures], distractors: DistractorGenerator) -> None:
        self._records = [features.keypoints for features in am]
        self._distractors = distractors
        self._store = RecordStore(self._records, distractors.generate_keypoints)
        self._index = KeypointIndex(self._records)
        self._keys: list[int] = []

    def enrol_record(self, key: int) -> float:
        """Add record `key` to the index, and return the indexing time in seconds."""
        if key < len(self._records):
            record = self._records[key]
        else:
            record = self._distractors.generate_keypoints(key, MAX_INDEXED_KEYPOINTS)
        self._keys.append(key)
        return measure_seconds(lambda: self._index.add_record(key, record))

    def measure_index_bytes(self) -> int:
        return self._index.measure_bytes()

    def run_search(self, probe: ImageFeatures, mate_key: int, *, indexed: bool) -> SearchResult:
        def compute_scores() -> dict[int, float]:
            keys = (
                self._index.select_shortlist(probe.keypoints, DENTAL_PARAMETERS.shortlist.length)
                if indexed
                else self._keys
            )
            return {key: count_inliers(probe.keypoints, self._store[key]) for key in keys}

        return self._store.measure_search(compute_scores, mate_key)
