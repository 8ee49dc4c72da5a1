"""Model factories. They run no neural network, so their analyses have outlines but no searchable features."""

import itertools

import numpy as np
from django.contrib.auth.models import User
from django.utils import timezone

from matching import models
from matching.engine.types.dentition import Dentition, Jaw, Restoration, Tooth
from matching.engine.types.enums import Term
from matching.services.core import custody_log
from matching.services.storage import blob_store, pixel_data

PASSWORD = "a long enough password"
_sequence = itertools.count(1)


def create_incident(**fields):
    return models.Incident.objects.create(**{"name": f"Incident {next(_sequence)}", **fields})


def create_member(incident, username, role=models.Role.EXAMINER):
    user = User.objects.create_user(username, password=PASSWORD, is_staff=role == models.Role.ADMINISTRATOR)
    models.Membership.objects.create(incident=incident, user=user, role=role)
    return user


def create_case(incident, **fields):
    return models.Case.objects.create(incident=incident, **{"reference": f"PM-x{next(_sequence)}", **fields})


def create_subject(incident, **fields):
    return models.Subject.objects.create(incident=incident, **{"reference": f"AM-x{next(_sequence)}", **fields})


def build_box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def build_dentition(fdi_numbers=(35, 36, 37), restored_numbers=(36,)):
    """Return a row of rectangular teeth that fits the default 160 x 120 px radiograph."""
    teeth = []
    restorations = []
    for index, fdi in enumerate(fdi_numbers):
        left = 10 + 50 * index
        jaw = Jaw.from_fdi(fdi) if fdi else Jaw.LOWER
        teeth.append(Tooth(build_box(left, 20, left + 40, 100), jaw, fdi))
        if fdi in restored_numbers:
            restorations.append(Restoration(build_box(left + 10, 25, left + 30, 40), index))
    return Dentition(tuple(teeth), tuple(restorations))


def create_radiograph(owner, frames=None, *, analysed=True, teeth=None, **fields):
    """Create a radiograph in a new exhibit of `owner` and, if `analysed`, an analysis with the Dentition `teeth`."""
    number = next(_sequence)
    if frames is None:
        frames = np.random.default_rng(number).random((1, 120, 160), np.float32)
    content = f"original {number}".encode()
    exhibit = owner.exhibits.create(
        sha256=blob_store.ORIGINALS.put(content), size=len(content), name=f"film{number}.png"
    )
    custody_log.record_event(None, models.EventAction.UPLOADED, exhibit, digest=exhibit.sha256)
    radiograph = exhibit.radiographs.create(**pixel_data.store_frames(frames), **fields)
    if analysed:
        is_angiogram = radiograph.modality == "angiography"
        default_dentition = Dentition() if is_angiogram else build_dentition()
        width, height = radiograph.size
        radiograph.analysis = radiograph.analyses.create(
            engine_version="factory",
            modality="angiography" if is_angiogram else "dental",
            view="angiogram" if is_angiogram else "film",
            width=width,
            height=height,
            turns=radiograph.turns,
            mirrored=radiograph.mirrored,
            negative=radiograph.negative,
            features=blob_store.FEATURES.put(f"features {number}".encode()),
            outlines=(teeth or default_dentition).to_json(),
        )
        radiograph.save()
    return radiograph


def _get_or_create_analysis(owner):
    radiograph = models.Radiograph.objects.filter_by_owner(owner).exclude(analysis=None).first()
    return (radiograph or create_radiograph(owner)).analysis


def create_search(case, subjects=(), *, verdict="credible", by=None, **match_fields):
    """Create a finished search that ranks `subjects` in order, with one match each, and any missing radiographs."""
    pm_analysis = _get_or_create_analysis(case)
    search = case.searches.create(
        requested_by=by,
        finished_at=timezone.now(),
        engine_version="factory",
        verdict=verdict,
        min_reportable_probability=1e-4,
        threshold=0.002,
        margin=20.25 if len(subjects) > 1 else None,
        subjects_searched=len(subjects),
        radiographs_searched=len(subjects),
        modalities={pm_analysis.modality: {"verdict": verdict, "reason": "", "chance_floor": 1e-4}},
    )
    search.pm_analyses.add(pm_analysis)
    for rank, subject in enumerate(subjects, 1):
        score = 40.5 / rank
        in_verdict = rank == 1 and verdict == "credible"
        candidate = search.candidates.create(
            subject=subject,
            rank=rank,
            score=score,
            false_positive_probability=1e-4 if in_verdict else 0.4,
            in_verdict=in_verdict,
        )
        am_analysis = _get_or_create_analysis(subject)
        both_have_teeth = pm_analysis.outlines.get("teeth") and am_analysis.outlines.get("teeth")
        fields = {
            "transform": np.eye(3).tolist(),
            "terms": [[Term.LOCAL_ANATOMY.value, score]],
            "teeth": [[0, 0]] if both_have_teeth else [],
            **match_fields,
        }
        candidate.matches.create(pm=pm_analysis, am=am_analysis, modality=pm_analysis.modality, score=score, **fields)
    return search
