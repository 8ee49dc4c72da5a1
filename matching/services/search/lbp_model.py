"""Lookup of the LBP model that the published angiography method fits to the enrolled angiograms.

A model is used only for the exact enrolment that it was fitted to, so records outside a search's scope cannot affect
the result.
"""

import hashlib
import json
from collections.abc import Callable, Mapping

from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.types.template import FeatureTemplate
from matching.models import StoredLbpModel


def load_or_fit_model(subjects: Mapping[int, str], load_template: Callable[[int], FeatureTemplate]) -> LbpModel | None:
    """Return the stored model for `subjects` (subject by analysis id), or fit one if none is stored yet.

    Return None if there is nothing to fit.
    """
    stored_model = StoredLbpModel.objects.filter(enrolment_sha256=hash_enrolment(subjects)).first()
    if stored_model:
        return LbpModel.from_bytes(bytes(stored_model.model))
    return LbpModel.fit_to_runs(subjects, load_template)


def hash_enrolment(subjects: Mapping[int, str]) -> str:
    """Return the hexadecimal SHA-256 of `subjects`, independent of their order."""
    return hashlib.sha256(json.dumps(sorted(subjects.items())).encode()).hexdigest()
