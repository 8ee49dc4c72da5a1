"""Measure the rank-1 and rank-10 rates of chart search on synthetic people."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from matching.engine.charts.findings import Findings
from matching.engine.charts.notation import get_adjacent_teeth
from matching.engine.charts.search import rank_charts, summarize_chart
from matching.lab.benchmarks.timing import parse_positive_int
from matching.lab.synthetic import after_death, make_person, treated
from matching.lab.synthetic.charts import build_chart
from matching.lab.tables import Table

FIRST_SEED = 8_000_000_000
SWAP_PROBABILITY = 0.03  # that an AM tooth's finding is swapped with a neighbour's
MAX_RANK = 10
LOWER_LEFT_QUADRANT = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--subjects", type=parse_positive_int, nargs="+", default=[100, 10_000])
    parser.add_argument("--searches", type=parse_positive_int, default=100)


def run_benchmark(options: Namespace) -> Iterator[Table]:
    people = [make_person(FIRST_SEED + index) for index in range(max(options.subjects))]
    rng = Random(0)
    am_charts = [_swap_neighbours(build_chart(person), rng) for person in people]
    pm_charts = [build_chart(after_death(treated(person, years=4, seed=1))) for person in people[: options.searches]]
    quadrant_charts = [
        {tooth: finding for tooth, finding in chart.items() if tooth // 10 == LOWER_LEFT_QUADRANT}
        for chart in pm_charts
    ]
    yield Table(
        "Searching by chart",
        ("PM chart", "subjects", "searches", "first", "in the best ten"),
        [
            (label, size, min(size, len(probes)), *_compute_rank_rates(probes[:size], am_charts[:size]))
            for size in options.subjects
            for label, probes in [("whole mouth", pm_charts), ("one quadrant", quadrant_charts)]
        ],
        f"Synthetic people, treated for four more years and with teeth lost after death; {SWAP_PROBABILITY:.0%} of AM "
        "teeth are swapped with a neighbour. A tie counts as a miss. Real charts hold other errors too.",
    )


def _swap_neighbours(chart: Findings, rng: Random) -> Findings:
    """Return a copy of `chart` with simulated numbering errors."""
    swapped_chart = dict(chart)
    for tooth in chart:
        if rng.random() < SWAP_PROBABILITY:
            neighbour = rng.choice(get_adjacent_teeth(tooth))
            swapped_chart[tooth], swapped_chart[neighbour] = swapped_chart[neighbour], swapped_chart[tooth]
    return swapped_chart


def _compute_rank_rates(pm_charts: Sequence[Findings], am_charts: list[Findings]) -> tuple[float, float]:
    """Return the rank-1 and rank-10 rates. Charts with equal indices are mates, and ties take the worst rank."""
    summaries = list(enumerate(map(summarize_chart, am_charts)))
    mate_ranks = []
    for mate_index, chart in enumerate(pm_charts):
        scores = {
            candidate.subject: candidate.score for candidate in islice(rank_charts(chart, summaries), MAX_RANK + 1)
        }
        if mate_index in scores:
            mate_ranks.append(sum(score >= scores[mate_index] for score in scores.values()))
    top_count = sum(mate_rank <= MAX_RANK for mate_rank in mate_ranks)
    return mate_ranks.count(1) / len(pm_charts), top_count / len(pm_charts)
