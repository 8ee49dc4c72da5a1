"""Feature extraction and identification on directories of files, without a database."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from matching.common.parallel import parallel_map
from matching.common.progress import ProgressTracker, skip_progress_tracking
from matching.engine.extraction.pipeline import UnsearchableImageError, extract_features
from matching.engine.extraction.volumes.features import extract_projection_features
from matching.engine.extraction.volumes.jaw_detection import NoJawsError
from matching.engine.extraction.volumes.standard_views import project_standard_views
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery, SearchResult
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import Modality
from matching.engine.types.projection import ScanSource
from matching.engine.types.ranking import Method, Ranking, Verdict
from matching.engine.types.template import FeatureTemplate
from matching.readers.images.ignored_files import is_system_file
from matching.readers.images.parsed_file import FileKind, Film, ParsedFile, UnreadableFileError
from matching.readers.images.traversal import read_path
from matching.readers.volumes.cropping import crop_to_jaws
from matching.readers.volumes.scans import read_scan
from matching.services.core.errors import ServiceError


@dataclass(frozen=True)
class ExtractionResult:
    """One radiograph of the file `name` with its features, or the `problem` that prevented extraction."""

    name: str
    film: Film | None = None
    template: FeatureTemplate | None = None
    problem: str = ""
    scan_source: ScanSource | None = None  # if the radiograph derives from a CT


@dataclass
class PersonFeatures:
    """The feature templates of one subject or case, and a message for each file that gave none."""

    name: str
    radiographs: defaultdict[Modality, list[FeatureTemplate]] = field(default_factory=lambda: defaultdict(list))
    problems: list[str] = field(default_factory=list)
    scan_sources: dict[int, ScanSource] = field(default_factory=dict)  # by index into the dental radiographs


@dataclass(frozen=True)
class IdentificationResult:
    results: dict[str, SearchResult]  # by case name
    skipped_files: list[str]  # a message for each file that was not searched
    seconds: dict[str, float]  # duration by stage: "enrol", "warm_up", "search"

    @property
    def rankings(self) -> dict[str, Ranking]:
        return {name: result.ranking for name, result in self.results.items()}


def extract_radiographs(
    path: Path, modality: Modality | None = None, method: Method | None = None
) -> Iterator[ExtractionResult]:
    """Yield a result for each radiograph or unusable file under `path`. A `modality` of None is detected."""
    for parsed_file in read_path(path, modality):
        if parsed_file.scan_files:
            yield from _extract_scan_views(parsed_file, modality, method)
        elif not parsed_file.films and parsed_file.kind is not FileKind.IGNORED:
            yield ExtractionResult(parsed_file.name, problem=parsed_file.note)
        for film in parsed_file.films:
            try:
                yield ExtractionResult(parsed_file.name, film, extract_features(film.frames, modality, method=method))
            except UnsearchableImageError as error:
                yield ExtractionResult(parsed_file.name, film, problem=str(error))


def _extract_scan_views(
    parsed_file: ParsedFile, modality: Modality | None, method: Method | None
) -> Iterator[ExtractionResult]:
    """Yield a result for each standard view of a CT study, or one that says why it has none."""
    if modality is Modality.ANGIOGRAPHY:
        yield ExtractionResult(parsed_file.name, problem="This is a CT and not an angiogram, so it was not searched.")
        return
    try:
        scan = crop_to_jaws(read_scan(parsed_file.scan_files)[0])
    except (NoJawsError, UnreadableFileError) as error:
        yield ExtractionResult(parsed_file.name, problem=str(error))
        return
    dentition = Dentition() if method is Method.FUSED else None  # the search of a scan scores no outlines
    for projection in project_standard_views(scan):
        film = Film((projection.image[None] * 255).round().astype(np.uint8))
        template = extract_projection_features(projection.image, projection.beam, dentition)
        yield ExtractionResult(
            parsed_file.name, film, template, scan_source=ScanSource(scan, projection.beam, lambda: scan)
        )


def list_person_paths(directory: Path) -> list[Path]:
    """Return the sorted children of `directory`: one directory, zip or file per person."""
    if not directory.is_dir():
        raise ServiceError(f"{directory} is not a folder.")
    paths = sorted(path for path in directory.iterdir() if not is_system_file(path.name))
    if not paths:
        raise ServiceError(f"{directory} is empty. It should hold a folder for each person, with that person's files.")
    return paths


def read_person(path: Path, modality: Modality | None, method: Method) -> PersonFeatures:
    """Extract the features of all radiographs under `path`, which belong to one person."""
    person = PersonFeatures(path.name)
    for result in extract_radiographs(path, modality, method):
        if result.scan_source:
            person.scan_sources[len(person.radiographs[Modality.DENTAL])] = result.scan_source
        if result.template:
            person.radiographs[result.template.modality].append(result.template)
        else:
            person.problems.append(f"{result.name}: {result.problem}")
    if not person.radiographs and not person.problems:
        person.problems.append("The folder holds no files.")
    return person


def build_gallery(subjects: Iterable[PersonFeatures], modality: Modality, method: Method) -> Gallery:
    """Return an in-memory gallery of the `modality` templates of `subjects`, with the index or model of `method`."""
    templates: list[FeatureTemplate] = []
    subject_name_by_key = {}
    scan_sources: dict[int, ScanSource] = {}
    for subject in subjects:
        if modality is Modality.DENTAL:
            scan_sources |= {len(templates) + index: source for index, source in subject.scan_sources.items()}
        for template in subject.radiographs.get(modality, ()):
            subject_name_by_key[len(templates)] = subject.name
            templates.append(template)
    base_gallery = Gallery(method, subject_name_by_key, lambda key: templates[key], scan_sources=scan_sources)
    if method is Method.FUSED:
        index = DescriptorIndex(modality)
        for key, template in enumerate(templates):
            index.add_template(key, template)
        return replace(base_gallery, index=index)
    if modality is Modality.ANGIOGRAPHY:
        lbp_model = LbpModel.fit_to_runs(base_gallery.subjects, base_gallery.load_template)
        return replace(base_gallery, lbp_model=lbp_model)
    return base_gallery


def identify_cases(
    am: Path,
    pm: Path,
    *,
    modality: Modality | None = None,
    method: Method = Method.FUSED,
    track: ProgressTracker = skip_progress_tracking,
) -> IdentificationResult:
    """Search each case in the directory `pm` against the subjects in `am`. `track` wraps each long loop."""
    start_time = time.perf_counter()
    am_paths = list_person_paths(am)
    paths = am_paths + list_person_paths(pm)
    person_iterator = parallel_map(lambda path: read_person(path, modality, method), paths)
    people: Sequence[PersonFeatures] = list(track(person_iterator, desc="Reading", total=len(paths)))
    subjects = people[: len(am_paths)]
    cases = people[len(am_paths) :]
    probe_modalities = {probe_modality for case in cases for probe_modality in case.radiographs}
    galleries = {probe_modality: build_gallery(subjects, probe_modality, method) for probe_modality in probe_modalities}
    enrolment_end_time = time.perf_counter()

    for modality_gallery in galleries.values():
        gallery.warm_up_search(modality_gallery)
    warm_up_end_time = time.perf_counter()

    def search_case(case: PersonFeatures) -> tuple[str, SearchResult]:
        if not case.radiographs:
            return case.name, SearchResult(Ranking(Verdict.UNSEARCHABLE, reason=" ".join(case.problems)), {})
        return case.name, gallery.search_galleries(case.radiographs, galleries, scan_sources=case.scan_sources)

    results = dict(track(parallel_map(search_case, cases), desc="Searching", total=len(cases)))
    skipped_files = [f"{path}: {problem}" for path, person in zip(paths, people) for problem in person.problems]
    seconds = {
        "enrol": enrolment_end_time - start_time,
        "warm_up": warm_up_end_time - enrolment_end_time,
        "search": time.perf_counter() - warm_up_end_time,
    }
    return IdentificationResult(results, skipped_files, seconds)
