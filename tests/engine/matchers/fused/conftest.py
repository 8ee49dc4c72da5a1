from functools import cache

import pytest

from matching.engine.extraction.pipeline import extract_features
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.search.dispatch import run_search
from matching.engine.types.enums import Modality
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method
from matching.lab import synthetic
from matching.lab.benchmarks.distractors import DistractorGenerator

PERSON_COUNT = 14
DISTRACTOR_PARENTS = range(8, PERSON_COUNT)  # no test searches for these people
SUBJECT_COUNT = 54  # enough to be searched through the index, with a trusted cohort


class SyntheticGallery:
    """One panoramic for each of PERSON_COUNT people, padded with distractors. A subject's name is their key."""

    def __init__(self):
        self.exposures = [synthetic.panoramic(self.get_person(key), seed=1) for key in range(PERSON_COUNT)]
        self.records = {key: extract_features(exposure.image[None]) for key, exposure in enumerate(self.exposures)}
        distractors = DistractorGenerator([self.records[key] for key in DISTRACTOR_PARENTS])
        self.records |= {key: distractors.generate_template(key) for key in range(PERSON_COUNT, SUBJECT_COUNT)}
        self.subjects = {key: str(key) for key in self.records}
        self.index = self.build_index()

    @staticmethod
    @cache
    def get_person(number):
        return synthetic.make_person(900 + number)

    @staticmethod
    @cache
    def render_film(number, tooth=36):
        person = SyntheticGallery.get_person(number)
        return synthetic.periapical(person, tooth, seed=2, horizontal=10, vertical=-3 if tooth > 30 else 10)

    def build_index(self):
        index = DescriptorIndex(Modality.DENTAL)
        for key, record in self.records.items():
            index.add_template(key, record)
        return index

    def search_images(self, *images, subjects=None, **options):
        probes = [extract_features(image[None]) for image in images]
        query = Query(probes, self.subjects if subjects is None else subjects, self.records.__getitem__, **options)
        return run_search(query, Method.FUSED, index=self.index)


@pytest.fixture(scope="session")
def gallery():
    return SyntheticGallery()
