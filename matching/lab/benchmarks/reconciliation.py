"""Measure the duration and false alarms of an all-against-all search, and project them to a larger incident."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from statistics import median
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction

from matching.common.parallel import CPU_COUNT, parallel_map
from matching.engine.extraction.dental.features import extract_dental_feature_maps
from matching.engine.extraction.serialization import serialize_template
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import get_size
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.versions import FEATURE_VERSION
from matching.lab import synthetic
from matching.lab.benchmarks.distractors import DistractorGenerator
from matching.lab.benchmarks.timing import measure_seconds, parse_positive_int
from matching.lab.tables import Cell, Table
from matching.models import Candidate, Case, Incident, Job, JobKind, Subject
from matching.services.analysis import arrivals
from matching.services.core import jobs
from matching.services.reconciliation import match_list, reconciliation_requests, reconciliation_runner
from matching.services.search.gallery_loader import Enrolment
from matching.services.storage import blob_store

FIRST_SEED = 9_000_000_000
UNMATED_INTERVAL = 10  # every tenth case has no AM record, and as many subjects have no case
INJECTED_COUNT = 3  # each of duplicates, overlaps and late AM records
DISTRACTORS_PER_SUBJECT = 2  # to measure how search time grows with gallery size
MAX_BLENDED_TEMPLATES = 200
DUPLICATE_SUFFIX = "b"
PM_FILMS = (  # (renderer, FDI number of the central tooth)
    (synthetic.bitewing, 36),
    (synthetic.periapical, 46),
    (synthetic.periapical, 16),
    (synthetic.periapical, 26),
)
STAGE_LABELS = {
    JobKind.RECONCILE_CASES: "cases against subjects",
    JobKind.FIND_OVERLAPS: "cases against cases",
    JobKind.FIND_DUPLICATES: "subjects against subjects",
}

StoredTemplates = list[tuple[FeatureTemplate, str]]  # each with its digest in files.FEATURES


class RecordSpec(NamedTuple):
    """Identifies a person's first or second synthetic record on one side."""

    person_index: int
    is_duplicate: bool = False

    @property
    def reference(self) -> str:
        return f"{self.person_index}{DUPLICATE_SUFFIX if self.is_duplicate else ''}"

    @property
    def exposure_seed(self) -> int:
        return 2 * self.person_index + (1 if self.is_duplicate else 0)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--size", type=parse_positive_int, default=500, help="cases, and as many subjects (minimum 40)")
    parser.add_argument("--project", type=parse_positive_int, default=4000, help="the size to project to")
    parser.add_argument("--films", type=int, choices=range(1, len(PM_FILMS) + 1), default=1, help="in each case")
    parser.add_argument("--whole", action="store_true", help="time every batch of the searches within one side")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    size = max(options.size, UNMATED_INTERVAL * (INJECTED_COUNT + 1))
    call_command("migrate", verbosity=0)
    user = User.objects.create_superuser("examiner")
    incident = _create_incident(size, options.films, user)
    enrolments = [Enrolment.from_owners(Case.objects.all()), Enrolment.from_owners(Subject.objects.all())]
    indexing_seconds = measure_seconds(lambda: list(map(reconciliation_runner.build_galleries, enrolments)))
    _warm_up_search()

    reconciliation_requests.request_reconciliation(incident, by=user)
    stage_timings = {
        label: _time_stage(kind, all_batches=options.whole or kind is JobKind.RECONCILE_CASES)
        for kind, label in STAGE_LABELS.items()
    }
    slowdown = _estimate_slowdown(options.project)
    rows: list[list[Cell]] = [
        ["indexing both sides", None, None, indexing_seconds, indexing_seconds * options.project / size / 60]
    ]
    for label, (search_count, mean_seconds) in stage_timings.items():
        projected_minutes = mean_seconds * slowdown * options.project / 60
        rows.append([label, search_count, 1000 * mean_seconds, mean_seconds * size, projected_minutes])
    padded_size = (DISTRACTORS_PER_SUBJECT + 1) * size
    yield Table(
        f"{size} cases against {size} subjects, {options.films} PM film(s) each, on {CPU_COUNT} cores",
        ("stage", "searches timed", "ms each", "seconds for all", f"minutes at {options.project:,}, projected"),
        rows,
        "Through the job queue, with results saved. A subject is one synthetic panoramic and a case's films are "
        "synthetic too, with the generator's outlines; analysis is not counted. Where only the first batch was timed, "
        f"the rest is scaled from it. The projection is that many searches, each {slowdown:.2f} times as slow: a line "
        f"through a batch of cases at this size and with the index padded to {padded_size:,} by blending.",
    )
    yield Table("Results", ("", "found", "of"), _count_results(incident, user), "Synthetic people only.")
    yield Table("Late AM records", ("", "value"), _measure_late_records(incident, user))


def _create_incident(size: int, film_count: int, user: User) -> Incident:
    """Create an incident with `size` subjects and `size` cases, including the injected duplicates."""
    incident = Incident.objects.create(name="Benchmark")
    person_indices = range(size - INJECTED_COUNT)
    am_specs = [RecordSpec(index if index % UNMATED_INTERVAL else size + index) for index in person_indices]
    am_specs += [RecordSpec(1 + index, is_duplicate=True) for index in range(INJECTED_COUNT)]
    pm_specs = [RecordSpec(index) for index in person_indices]
    pm_specs += [RecordSpec(UNMATED_INTERVAL + 1 + index, is_duplicate=True) for index in range(INJECTED_COUNT)]
    for spec, templates in zip(am_specs, parallel_map(_generate_am_templates, am_specs), strict=True):
        _create_radiographs(incident.subjects.create(reference=spec.reference), templates)
    pm_templates = parallel_map(partial(_generate_pm_templates, film_count=film_count), pm_specs)
    for spec, templates in zip(pm_specs, pm_templates, strict=True):
        _create_radiographs(incident.cases.create(reference=spec.reference, assignee=user), templates)
    return incident


def _generate_am_templates(spec: RecordSpec) -> StoredTemplates:
    person = synthetic.make_person(FIRST_SEED + spec.person_index)
    return _store_templates([synthetic.panoramic(person, seed=spec.exposure_seed)])


def _generate_pm_templates(spec: RecordSpec, film_count: int) -> StoredTemplates:
    person = synthetic.make_person(FIRST_SEED + spec.person_index)
    person = synthetic.treated(person, years=3, seed=spec.person_index)
    person = synthetic.after_death(person, seed=spec.person_index)
    exposures = [render(person, tooth=tooth, seed=spec.exposure_seed) for render, tooth in PM_FILMS[:film_count]]
    return _store_templates(exposures)


def _store_templates(exposures: Sequence[synthetic.Exposure]) -> StoredTemplates:
    """Store a template for each of `exposures`, using the generator's ground-truth layout and outlines."""
    templates = []
    for exposure in exposures:
        feature_maps = extract_dental_feature_maps(exposure.image, exposure.layout)
        image_size = get_size(exposure.image)
        template = FeatureTemplate(
            Modality.DENTAL, image_size, exposure.layout, exposure.dentition, feature_maps=feature_maps
        )
        templates.append((template, blob_store.FEATURES.put(serialize_template(template))))
    return templates


@transaction.atomic
def _create_radiographs(owner: Case | Subject, templates: StoredTemplates) -> None:
    """Create the rows that intake and analysis would, without pixel files, which no search reads."""
    for template, digest in templates:
        width, height = template.size
        exhibit = owner.exhibits.create(sha256=digest, size=0, name="synthetic")
        radiograph = exhibit.radiographs.create(width=width, height=height)
        radiograph.analysis = radiograph.analyses.create(
            engine_version=FEATURE_VERSION,
            modality=Modality.DENTAL,
            view=template.view_estimate.view,
            features=digest,
            width=width,
            height=height,
        )
        radiograph.save()


def _warm_up_search() -> None:
    """Trigger JIT compilation, which happens once per installation and not once per incident."""
    case = Case.objects.earliest("pk")
    reconciliation_runner.search_cases(case.incident, {case.pk: ()}, lambda fraction: None)


def _time_stage(kind: JobKind, *, all_batches: bool) -> tuple[int, float]:
    """Run the jobs of `kind`, which must be next in the queue. Return the search count and mean seconds per search.

    Unless `all_batches` is set, only the first job runs and the others are deleted.
    """
    stage_jobs = Job.objects.filter(kind=kind).order_by("pk")
    if not all_batches:
        stage_jobs.exclude(pk=stage_jobs[0].pk).delete()
    batches = list(stage_jobs)
    seconds = measure_seconds(lambda: [jobs.run_next_job() for _ in batches])
    unfinished_job = stage_jobs.filter(pk__in=[job.pk for job in batches]).exclude(state=Job.State.DONE).first()
    if unfinished_job:
        raise RuntimeError(f"Expected the {kind} job to be done, got {unfinished_job.state}: {unfinished_job.error}")
    search_count = sum(len(job.arguments["ids"]) for job in batches)
    return search_count, seconds / search_count


def _estimate_slowdown(subject_count: int) -> float:
    """Return the ratio of the search time among `subject_count` subjects to that in the current gallery.

    Search time is a constant plus a scan of the index, so it is extrapolated linearly from two gallery sizes.
    """
    subjects = Enrolment.from_owners(Subject.objects.all())
    cases = Enrolment.from_owners(Case.objects.all())
    gallery = subjects.build_gallery(Modality.DENTAL, Method.FUSED)
    subjects_by_key = dict(gallery.subjects)
    index = gallery.index
    assert index is not None
    distractors = DistractorGenerator(
        [subjects.load_template(key) for key in list(subjects_by_key)[:MAX_BLENDED_TEMPLATES]]
    )
    first_key = max(index.keys) + 1
    distractor_keys = range(first_key, first_key + DISTRACTORS_PER_SUBJECT * len(subjects_by_key))

    @lru_cache(256)
    def load_template(key: int) -> FeatureTemplate:
        return distractors.generate_template(key) if key in distractor_keys else subjects.load_template(key)

    galleries = {Modality.DENTAL: replace(gallery, subjects=subjects_by_key, load_template=load_template)}
    probe_keys = list(reconciliation_runner.group_analysis_ids_by_owner(cases).values())[
        : reconciliation_requests.BATCH_SIZE
    ]

    def measure_cpu_seconds() -> float:
        start_time = time.process_time()
        reconciliation_runner.rank_in_parallel(
            lambda keys: reconciliation_runner.rank_analyses(cases, keys, galleries), probe_keys
        )
        return time.process_time() - start_time

    baseline_seconds = measure_cpu_seconds()
    feature_maps = parallel_map(partial(distractors.generate_feature_map, blend_dense=False), distractor_keys)
    for key, feature_map in zip(distractor_keys, feature_maps, strict=True):
        index.add_feature_maps(key, [feature_map])
        subjects_by_key[key] = f"padding {key}"
    slope = (measure_cpu_seconds() / baseline_seconds - 1) / len(distractor_keys)
    index.remove_keys(distractor_keys)
    return max(1 + slope * (subject_count - len(gallery.subjects)), 1.0)


def _is_same_person(first: Case | Subject, second: Case | Subject) -> bool:
    return first.reference.removesuffix(DUPLICATE_SUFFIX) == second.reference.removesuffix(DUPLICATE_SUFFIX)


def _is_mate(candidate: Candidate) -> bool:
    return _is_same_person(candidate.search.case, candidate.subject)


def _count_results(incident: Incident, user: User) -> list[tuple[str, int, int]]:
    """Return a (label, count, total) row for each kind of true and false positive."""
    subject_references = {subject.reference for subject in incident.subjects.all()}
    cases = list(incident.cases.all())
    mated_count = sum(case.reference.removesuffix(DUPLICATE_SUFFIX) in subject_references for case in cases)
    top_candidates = Candidate.objects.filter(rank=1).select_related("subject", "search__case")
    is_true_alert = list(map(_is_mate, match_list.list_alerts(user)))
    rows = [
        ("right subject first", sum(map(_is_mate, top_candidates)), mated_count),
        ("right subject credible", is_true_alert.count(True), mated_count),
        ("false alarms", is_true_alert.count(False), len(cases)),
    ]
    for label, kind, pairs in (
        ("duplicates", JobKind.FIND_DUPLICATES, match_list.list_duplicates(incident)),
        ("overlaps", JobKind.FIND_OVERLAPS, match_list.list_overlaps(user, incident)),
    ):
        is_true_pair = [_is_same_person(pair.first, pair.second) for pair in pairs]
        search_count = sum(map(len, Job.objects.filter(kind=kind).values_list("arguments__ids", flat=True)))
        rows.append((f"planted {label}", is_true_pair.count(True), INJECTED_COUNT))
        rows.append((f"false {label}", is_true_pair.count(False), search_count))
    return rows


def _measure_late_records(incident: Incident, user: User) -> list[tuple[str, float]]:
    """Add the AM records of unmated cases one at a time, and return the median duration and the alert count."""
    durations = []
    specs = [RecordSpec(UNMATED_INTERVAL * index) for index in range(INJECTED_COUNT)]
    for spec in specs:
        subject = incident.subjects.create(reference=spec.reference)
        _create_radiographs(subject, _generate_am_templates(spec))
        arrivals.record_radiograph_change(subject)
        durations.append(measure_seconds(jobs.drain_queues))
    alerts = match_list.list_alerts(user).filter(subject__reference__in=[spec.reference for spec in specs])
    return [
        ("a new AM record against all open cases, seconds", median(durations)),
        (f"assignee told, of {INJECTED_COUNT} such records", sum(map(_is_mate, alerts))),
    ]
