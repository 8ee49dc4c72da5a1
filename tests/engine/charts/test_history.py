"""Parsing, formatting and replaying of treatment histories."""

import random
from datetime import date

import pytest

from matching.engine.charts import winid
from matching.engine.charts.comparison import compare_findings
from matching.engine.charts.findings import ALLOWED_MARKS, POSTMORTEM_MARKS, SURFACES, Finding, Mark, Status
from matching.engine.charts.history import (
    DentalRecord,
    HistoryEntry,
    compute_latest_findings,
    deserialize_history,
    iter_contradictions,
    serialize_history,
)
from matching.engine.charts.history_text import format_history, parse_history
from matching.engine.charts.notation import TEETH, ChartError, Notation

FDI, UNIVERSAL = Notation
STATUSES = [Status.PRESENT, Status.SOUND, Status.RESTORED, Status.UNERUPTED, Status.EXTRACTED]


def parse_text(text, notation=FDI):
    return parse_history(text, notation, earliest=date(1980, 6, 15), latest=date(2025, 1, 1))


def replay_text(text, *examinations):
    findings = compute_latest_findings([*examinations, DentalRecord(history=parse_text(text))])
    return {tooth: str(finding) for tooth, finding in findings.items()}


def generate_entry(rng, teeth=TEETH):
    status = rng.choice(STATUSES)
    allowed_marks = ALLOWED_MARKS[status] - POSTMORTEM_MARKS - {Mark.SUPERNUMERARY}
    marks = frozenset(mark for mark in sorted(allowed_marks) if rng.random() < 0.12)
    surfaces = frozenset(surface for surface in SURFACES if status is Status.RESTORED and rng.random() < 0.4)
    make = rng.choice(["", "Acme 4.1 (tapered)", "MOD crown"]) if Mark.IMPLANT in marks else ""
    entry_date = date(rng.randint(1981, 2024), rng.randint(1, 12), rng.randint(1, 28)).isoformat()
    return HistoryEntry(
        entry_date[: rng.choice([4, 7, 10])],
        tuple(rng.sample(teeth, rng.randint(1, 2))),
        Finding(status, surfaces, marks, make=make),
        rng.choice(["", "", "a; b", "#14 MO <b>", "歯"]),
    )


@pytest.mark.parametrize(("notation", "expected_tooth"), [(FDI, 14), (UNIVERSAL, 26)])
def test_notation_parameter_alone_selects_the_tooth(notation, expected_tooth):
    (entry,) = parse_text("2019-03-14 #14 MO amalgam", notation)
    assert (entry.date, entry.teeth, str(entry.treatment)) == ("2019-03-14", (expected_tooth,), "restored MO, amalgam")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("mod Composite", "restored MOD, resin"),
        ("B amalgam", "restored F, amalgam"),
        ("RCT, post and core, PFM", "restored, crown, root filling, porcelain, post"),
        ("root canal", "present, root filling"),
        ("extraction", "missing antemortem"),
        ("implant (Acme)", "missing antemortem, implant (Acme)"),
        ("impacted", "unerupted, impacted"),
        ("congenitally absent", "missing antemortem, congenitally absent"),
    ],
)
def test_treatment_words_are_parsed(words, expected):
    assert replay_text(f"2019 36 {words}") == {36: expected}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("03/04/2019 #14 O", "not a date"),
        ("2019-02-30 #14 O", "no such date"),
        ("2025-02 #14 O", "in the future"),
        ("1980-05 #14 O", "before 1980-06-15"),
        ("0085 #14 O", "before 1980-06-15"),
        ("2019 #33 O", "no tooth 33 in Universal"),
        ("2019 O amalgam", "followed by a tooth"),
        ("2019 #3-5 pontic", "followed by a tooth"),
        ("2019 14 15 O", "“15” is not a known word"),
        ("2019 #14 old amalgam", "“old” is not a known word"),
        ("2019 #14 MO amalgam F resin", "its own line"),
        ("2019 #14 O caries", "only for a restoration"),
        ("2019 #14 O extraction", "cannot go with"),
        ("2019 #14 crown (Acme)", "Only an implant"),
        ("2019 #8 supernumerary extracted", "would remove the numbered tooth"),
        ("2019 #14 burnt", "not a known word"),
        ("2019 #14", "Say what was done"),
    ],
)
def test_invalid_line_is_reported_with_its_number(line, cause):
    with pytest.raises(ChartError, match=f"Line 3: .*{cause}"):
        parse_text(f"1980 #K erupted\r\n\r\n{line}", UNIVERSAL)


@pytest.mark.parametrize("notation", Notation)
def test_random_history_round_trips_through_text_and_json(notation):
    rng = random.Random(1)
    history = [generate_entry(rng) for _ in range(400)]
    assert parse_text(format_history(history, notation), notation) == history
    assert deserialize_history(serialize_history(history)) == history


def test_fuzzed_line_is_rejected_or_round_trips():
    rng = random.Random(2)
    tokens = [*"#,;()-\0\r²٣ſK", "14", "55", "9" * 5000, "MO", "o", "crown", "implant", "ext", "caries", "ſealant"]
    parsed_count = 0
    for _ in range(3000):
        words = rng.choices(tokens, k=rng.randrange(4))
        text = rng.choice(["2019 #14 ", "2019-03-14 14,15 ", "2019 ", ""]) + rng.choice(["", " "]).join(words)
        try:
            history = parse_text(text)
        except ChartError:
            continue
        parsed_count += bool(history)
        assert parse_text(format_history(history, UNIVERSAL), UNIVERSAL) == history
    assert parsed_count > 150


def test_random_treatments_replay_in_date_order_whatever_the_line_order():
    rng = random.Random(3)
    for _ in range(150):
        history = list({entry.date: entry for entry in (generate_entry(rng, [36, 37]) for _ in range(6))}.values())
        shuffled_history = rng.sample(history, len(history))
        expected = compute_latest_findings([DentalRecord(history=history)])
        assert compute_latest_findings([DentalRecord(history=shuffled_history)]) == expected


def test_further_treatment_is_never_unexplainable():
    rng = random.Random(4)
    treatments = ["O amalgam", "MO resin", "DO gold", "F", "MOD amalgam", "crown", "RCT", "post", "caries", "veneer"]
    for _ in range(300):
        history = parse_text("\n".join(f"{year} 36 {rng.choice(treatments)}" for year in range(2001, 2006)))
        earlier = compute_latest_findings([DentalRecord(history=history[: rng.randint(1, 4)])])[36]
        later = compute_latest_findings([DentalRecord(history=history)])[36]
        assert compare_findings(earlier, later)[0] != "unexplainable", format_history(history, FDI)


def test_later_treatment_replaces_only_what_it_covers():
    assert replay_text(
        """
        2010 36,37,46,47 O amalgam
        2012 36 F resin
        2012 37 MO resin
        2013 46 RCT
        2014 46 gold crown
        2014 47 extraction
        2015 47 implant (Acme)
        2016 47 ceramic crown
        """
    ) == {
        36: "restored O amalgam + F resin",
        37: "restored MO, resin",
        46: "restored, crown, root filling, gold",
        47: "missing antemortem, crown, porcelain, implant (Acme)",
    }


def test_treatments_are_interleaved_with_examinations():
    examination = DentalRecord("2015-06-01", winid.parse_record("36 MOD-S 37 MO-S 38 V", FDI))
    assert replay_text("2010 36 O amalgam\n2010 35 extraction\n2018 37 F resin", examination) == {
        35: "missing antemortem",
        36: "restored MOD, amalgam",
        37: "restored MO amalgam + F resin",
        38: "sound",
    }


def test_treatment_of_an_extracted_tooth_is_a_contradiction():
    history = parse_text("2019 36 O amalgam\n2010 36,37 extraction\n2019 37 implant\n2020 37 crown")
    assert [(entry.date, tooth) for entry, tooth, _ in iter_contradictions(history)] == [("2019", 36)]
