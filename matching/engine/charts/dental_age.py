"""The age of a child from the Moorrees stages of six mandibular teeth. dental_age.LICENSE credits the table."""

import csv
import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCE = "Šešelj, Sherwood and Konigsberg 2019, Anat Rec 302:1733-1753"
TABLE_PATH = Path(__file__).with_suffix(".csv")

# The keys of these three mappings are those of the table, and are stored in Case.dental_age.
SEX_NAMES = {"F": "female", "M": "male"}
TOOTH_NAMES = {
    "Canine": "canine",
    "P3": "first premolar",
    "P4": "second premolar",
    "M1": "first molar",
    "M2": "second molar",
    "M3": "third molar",
}
CLOSED_APEX = "A.c"
STAGE_NAMES = {
    "C.i": "cusps initial",
    "C.co": "cusps coalescent",
    "C.oc": "cusp outline complete",
    "Cr.5": "crown half",
    "Cr.75": "crown three quarters",
    "Cr.c": "crown complete",
    "R.i": "root initial",
    "Cl.i": "cleft initial",
    "R.25": "root one quarter",
    "R.5": "root half",
    "R.75": "root three quarters",
    "R.c": "root complete",
    "A.5": "apex half closed",
    CLOSED_APEX: "apex closed",
}
ADULT_AGE_YEARS = 18
_Z_95 = statistics.NormalDist().inv_cdf(0.975)
_EXCLUDED_STAGE = ("M1", "C.i")  # by the method

Stages = Mapping[str, str]  # by key of TOOTH_NAMES


@dataclass(frozen=True)
class AgeEstimate:
    """An age in years, with its 95% interval."""

    sex: str  # a key of SEX_NAMES
    mode: float
    low: float
    high: float
    used_teeth: tuple[str, ...]


def list_stages(tooth: str) -> list[str]:
    """Return the stages that `tooth` passes through, in order. Only molars have a cleft."""
    return [stage for stage in STAGE_NAMES if stage != "Cl.i" or tooth.startswith("M")]


def estimate_ages(stages: Stages, sex: str) -> list[AgeEstimate]:
    """Return the estimate for `sex`, or one for each sex if `sex` is empty.

    The result is empty if, for a sex in question, no tooth is at a stage that the table covers.
    """
    estimates = [_estimate_age(stages, table_sex) for table_sex in sex or SEX_NAMES]
    return [estimate for estimate in estimates if estimate] if all(estimates) else []


def compute_age_range(estimates: list[AgeEstimate]) -> tuple[int, int | None]:
    """Return the youngest and oldest age in completed years that the intervals of `estimates` include.

    There is no oldest age if an interval reaches ADULT_AGE_YEARS, because the table cannot exclude adulthood.
    """
    low = min(estimate.low for estimate in estimates)
    high = max(estimate.high for estimate in estimates)
    return math.floor(low), math.floor(high) if high < ADULT_AGE_YEARS else None


def describe_age(stages: Stages, sex: str) -> str:
    """Return the estimate as a paragraph with its interval, stages and source, or "" if there is no estimate.

    The text is part of the evidence hash of pending opinions, so rewording it would invalidate them.
    """
    estimates = estimate_ages(stages, sex)
    if not estimates:
        return ""
    results = " or ".join(
        f"{estimate.mode:.1f} years (95% interval {estimate.low:.1f} to {estimate.high:.1f}) "
        f"{'for a' if sex else 'if'} {SEX_NAMES[estimate.sex]}"
        for estimate in estimates
    )
    stage_texts = [_describe_stage(tooth, stages[tooth], estimates) for tooth in TOOTH_NAMES if tooth in stages]
    return (
        f"{results}, from the Moorrees stages of the mandibular {', '.join(stage_texts)}. "
        f"Reference data: {SOURCE}. The method cannot say whether someone is over {ADULT_AGE_YEARS}."
    )


def _describe_stage(tooth: str, stage: str, estimates: list[AgeEstimate]) -> str:
    unused_sexes = [SEX_NAMES[estimate.sex] for estimate in estimates if tooth not in estimate.used_teeth]
    remark = ""
    if unused_sexes:
        remark = ", not used" if len(unused_sexes) == len(estimates) else f", not used if {unused_sexes[0]}"
    return f"{TOOTH_NAMES[tooth]} ({stage}{remark})"


def _estimate_age(stages: Stages, sex: str) -> AgeEstimate | None:
    """Log age is the precision-weighted mean; its variance is 1 / total precision plus the variance between teeth."""
    table = _load_table()
    rows = {tooth: table[sex, tooth, stage] for tooth, stage in stages.items() if (sex, tooth, stage) in table}
    if not rows:
        return None
    log_means = [log_mean for log_mean, _ in rows.values()]
    precisions = [log_std**-2 for _, log_std in rows.values()]
    log_age = statistics.fmean(log_means, precisions)
    between_tooth_variance = statistics.variance(log_means) if len(rows) > 1 else 0.0
    variance = 1 / sum(precisions) + between_tooth_variance
    half_width = _Z_95 * math.sqrt(variance)
    mode = math.exp(log_age - variance)
    return AgeEstimate(sex, mode, math.exp(log_age - half_width), math.exp(log_age + half_width), tuple(rows))


@cache
def _load_table() -> dict[tuple[str, str, str], tuple[float, float]]:
    """Return the mean and standard deviation of log age by (sex, tooth, stage)."""
    with TABLE_PATH.open(newline="", encoding="utf-8") as file:
        return {
            (row["sex"], row["tooth"], row["stage"]): (float(row["log_mean"]), float(row["log_sd"]))
            for row in csv.DictReader(file)
            if (row["tooth"], row["stage"]) != _EXCLUDED_STAGE
        }
