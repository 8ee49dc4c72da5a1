"""Time the dental paper's registration: compiled, and in NumPy with SLSQP."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np

from matching.common.parallel import CPU_COUNT
from matching.engine.matchers.chen_jain.registration import register_units
from matching.engine.matchers.chen_jain.rows import ToothRows
from matching.engine.types.geometry import Array, get_size
from matching.engine.types.orientation import Orientation
from matching.lab import synthetic
from matching.lab.benchmarks.reference_registration import register_with_slsqp
from matching.lab.benchmarks.timing import measure_seconds, parse_positive_int, time_call
from matching.lab.tables import Cell, Table

REPEAT_COUNT = 100  # for the compiled registration, which is too fast to time once

RegistrationTask = tuple[ToothRows, ToothRows, Array]  # PM rows, AM rows, and (count, 2) indices of their units


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--people", type=parse_positive_int, default=12, help="synthetic people (default: %(default)s)")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    pm_exposures = [_render_panoramic(person_seed, 1) for person_seed in range(1, options.people + 1)]
    am_exposures = [_render_panoramic(person_seed, 0) for person_seed in range(options.people + 1)]
    genuine_tasks = list(map(pair_units_by_tooth_number, pm_exposures, am_exposures[1:]))
    impostor_tasks = list(map(pair_units_by_tooth_number, pm_exposures, am_exposures))
    yield Table(
        "Registration of two pairs of teeth",
        ["Teeth", "Pairs", "SLSQP µs", "Compiled µs", "Times faster", "On all cores", "SLSQP d_t", "Compiled d_t"],
        [["Genuine", *_time_tasks(genuine_tasks)], ["Impostor", *_time_tasks(impostor_tasks)]],
        f"Synthetic panoramics, exact outlines; the same samples and start for both; {CPU_COUNT} cores. "
        "d_t is the mean of the minima reached, in pair widths.",
    )


def pair_units_by_tooth_number(pm: synthetic.Exposure, am: synthetic.Exposure) -> RegistrationTask:
    """Return the rows of both exposures, and the index pairs of the units with equal FDI numbers."""
    pm_rows, pm_indices = _index_units(pm)
    am_rows, am_indices = _index_units(am)
    index_pairs = [(index, am_indices[numbers]) for numbers, index in pm_indices.items() if numbers in am_indices]
    return pm_rows, am_rows, np.array(index_pairs, np.int64).reshape(-1, 2)


def _index_units(exposure: synthetic.Exposure) -> tuple[ToothRows, dict[tuple[int | None, ...], int]]:
    """Return the rows of `exposure`, and each unit's index by its FDI numbers."""
    rows = ToothRows.from_dentition(exposure.dentition, get_size(exposure.image), Orientation())
    teeth = exposure.dentition.teeth
    return rows, {tuple(teeth[tooth].fdi for tooth in unit): index for index, unit in enumerate(rows.units.teeth)}


def _render_panoramic(person_seed: int, exposure_seed: int) -> synthetic.Exposure:
    return synthetic.panoramic(synthetic.make_person(person_seed), seed=exposure_seed)


def _time_tasks(tasks: list[RegistrationTask]) -> list[Cell]:
    """Return the cells of one table row, without its label."""

    def register_compiled(_repeat_index: int = 0) -> Array:
        return np.concatenate([register_units(pm.units, am.units, index_pairs)[0] for pm, am, index_pairs in tasks])

    def register_reference() -> list[float]:
        return [
            register_with_slsqp(pm.units, pm_index, am.units, am_index)
            for pm, am, index_pairs in tasks
            for pm_index, am_index in index_pairs
        ]

    compiled_distances = register_compiled()  # also triggers JIT compilation
    reference_distances, reference_seconds = time_call(register_reference)
    # Repeat whole passes, because repeating one pair would train the branch predictor.
    repeats = range(REPEAT_COUNT)
    serial_seconds = measure_seconds(lambda: list(map(register_compiled, repeats))) / REPEAT_COUNT
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        parallel_seconds = measure_seconds(lambda: list(pool.map(register_compiled, repeats))) / REPEAT_COUNT
    pair_count = len(reference_distances)
    return [
        pair_count,
        1e6 * reference_seconds / pair_count,
        1e6 * serial_seconds / pair_count,
        reference_seconds / serial_seconds,
        reference_seconds / parallel_seconds,
        fmean(reference_distances),
        compiled_distances.mean(),
    ]
