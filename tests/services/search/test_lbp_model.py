"""Storage and background refitting of the LBP model."""

import numpy as np
import pytest

from matching.engine.extraction.angiography.lbp_features import FEATURE_COUNT
from matching.engine.extraction.serialization import serialize_template
from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.types.enums import Modality, View
from matching.engine.types.orientation import Orientation
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.versions import FEATURE_VERSION
from matching.engine.types.view_estimate import ViewEstimate
from matching.models import Analysis, Job, StoredLbpModel
from matching.services.core import access, jobs
from matching.services.search import lbp_model, lbp_refit
from matching.services.search.gallery_loader import Enrolment
from matching.services.storage import blob_store
from tests import factories


def enrol_angiogram(incident, feature_scale=1):
    subject = factories.create_subject(incident)
    lbp_features = feature_scale * np.random.default_rng(subject.pk).random((3, FEATURE_COUNT), np.float32)
    template = FeatureTemplate(
        Modality.ANGIOGRAPHY, (512, 512), ViewEstimate(View.ANGIOGRAM, 3, Orientation()), lbp_features=lbp_features
    )
    analysis = factories.create_radiograph(subject, modality="angiography").analysis
    Analysis.objects.filter(pk=analysis.pk).update(
        engine_version=FEATURE_VERSION, features=blob_store.FEATURES.put(serialize_template(template))
    )
    return subject


def load_model(incident):
    enrolment = Enrolment.from_owners(access.get_subjects_in_scope(incident))
    return lbp_model.load_or_fit_model(enrolment.subjects[Modality.ANGIOGRAPHY], enrolment.load_template)


def run_refit():
    lbp_refit.refit_if_stale()
    jobs.drain_queues()


def test_background_refit_follows_enrolment_and_search_reuses_it(incident, monkeypatch):
    enrol_angiogram(incident)
    run_refit()
    assert len(load_model(incident).selected_features) == FEATURE_COUNT
    enrol_angiogram(incident)
    run_refit()
    monkeypatch.setattr(LbpModel, "fit", lambda *args: pytest.fail("fitted again"))
    assert len(load_model(incident).selected_features) == 413
    run_refit()
    assert Job.objects.count() == 2


def test_search_fits_model_when_stored_one_is_stale(incident):
    enrol_angiogram(incident)
    run_refit()
    enrol_angiogram(incident)
    assert len(load_model(incident).selected_features) == 413


def test_pending_refit_is_not_enqueued_twice(incident):
    for _ in range(2):
        enrol_angiogram(incident)
        lbp_refit.refit_if_stale()
    assert Job.objects.count() == 1


def test_model_is_fitted_only_to_records_in_scope(incident):
    enrol_angiogram(incident)
    enrol_angiogram(factories.create_incident(standing=True), feature_scale=1000)
    for searches_standing in (False, True, False):
        incident.searches_standing = searches_standing
        incident.save()
        assert (load_model(incident).feature_stds.max() > 1) == searches_standing
        run_refit()
        assert (load_model(incident).feature_stds.max() > 1) == searches_standing


def test_stored_model_is_deleted_with_last_angiogram(incident):
    subject = enrol_angiogram(incident)
    run_refit()
    assert StoredLbpModel.objects.exists()
    subject.retired_at = subject.created_at
    subject.save()
    run_refit()
    assert not StoredLbpModel.objects.exists()
    assert load_model(incident) is None
