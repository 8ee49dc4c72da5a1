"""Tests of WinID, NCIC and JSON chart parsing and formatting."""

import random
from contextlib import suppress

import pytest

from matching.engine.charts import ncic, winid
from matching.engine.charts.findings import (
    ALLOWED_MARKS,
    SURFACES,
    Finding,
    Mark,
    Status,
    deserialize_findings,
    serialize_findings,
)
from matching.engine.charts.notation import PERMANENT, TEETH, ChartError, Notation

UNIVERSAL = Notation.UNIVERSAL
MOD_AMALGAM = Finding(Status.RESTORED, frozenset("MOD"), frozenset({Mark.AMALGAM}))


def generate_random_finding(rng):
    status = rng.choice(list(Status)[1:])
    surfaces = frozenset(surface for surface in SURFACES if status is Status.RESTORED and rng.random() < 0.4)
    marks = frozenset(mark for mark in sorted(ALLOWED_MARKS[status]) if rng.random() < 0.2)
    return Finding(status, surfaces, marks)


def generate_random_chart(rng, teeth=TEETH):
    return {tooth: generate_random_finding(rng) for tooth in teeth if rng.random() < 0.6}


def test_winid_distinguishes_unknown_lost_and_missing_teeth():
    chart = winid.parse_record("1 /, 2 J, 3 X-P, 4 V-B, 5 U, 8 MI-E, 30 MOD-S", UNIVERSAL)
    assert {tooth: str(finding) for tooth, finding in chart.items()} == {
        17: "lost after death",
        16: "missing antemortem, pontic",
        55: "sound",
        14: "unerupted",
        11: "restored MO, resin",
        46: "restored MOD, amalgam",
    }
    lines = winid.format_record(chart, UNIVERSAL).text.splitlines()
    assert lines[:5] + lines[7:8] == ["1 /", "2 J", "3 X-P", "4 V-B", "5 U", "8 MI-E"]


@pytest.mark.parametrize(
    "text",
    [
        "3 mod-s; 4 x",
        "#3: MOD – S\r\n#4: X\r\n",
        '\ufeff"03","DOM-S"\n"04","X"',
        "3\tMOD-S\n\n4\tX",
        "3MOD-S4X",
        "3 - MOD-S, 4 - X.",
        "３ ＭＯＤ－Ｓ\u00a0４ Ｘ",
    ],
)
def test_winid_parser_normalises_punctuation_and_case(text):
    assert winid.parse_record(text, UNIVERSAL) == {16: MOD_AMALGAM, 15: Finding(Status.EXTRACTED)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "starts with a tooth number"),
        ("33 V", "no tooth 33 in Universal"),
        ("3 V 3 X", "Tooth 3: it is listed twice"),
        ("3 4 V", "Tooth 3: its code is missing"),
        ("3 MODS", "secondary codes follow a dash"),
        ("3 XO", "X stands alone"),
        ("3 O-P", "pontic"),
        ("3 V-S", "amalgam"),
        ("3 V-B", "permanent molar"),
        ("3 O-ACEGHN", "five secondary"),
        ("3 M0D", "no tooth 0"),
        ("3 V " * 5000, "at most 10,000"),
    ],
)
def test_invalid_winid_record_reports_cause(text, cause):
    with pytest.raises(ChartError, match=cause):
        winid.parse_record(text, UNIVERSAL)


def test_antemortem_ncic_v_is_parsed_as_no_information():
    assert ncic.parse_record("01V 02X", antemortem=True) == {17: Finding(Status.EXTRACTED)}
    assert ncic.parse_record("01V 02X", antemortem=False)[18] == Finding(Status.SOUND)


def test_ncic_code_order_is_surfaces_crown_root_filling():
    chart = ncic.parse_record("02 rcdom, 03/R, 04X", antemortem=False)
    assert ncic.format_record(chart, antemortem=False).text.startswith("01/ 02MODCR 03/R 04X 05/")


@pytest.mark.parametrize("keyword", ["ALL", "UNK"])
def test_ncic_all_and_unk_records_round_trip(keyword):
    chart = ncic.parse_record(f" {keyword.lower()}\n", antemortem=False)
    assert len(chart) == (32 if keyword == "ALL" else 0)
    assert ncic.format_record(chart, antemortem=False).text == keyword


@pytest.mark.parametrize(("text", "cause"), [("01VR", "V stands alone"), ("01/C", "only with R"), ("01S", "S is not")])
def test_invalid_ncic_record_reports_cause(text, cause):
    with pytest.raises(ChartError, match=cause):
        ncic.parse_record(text, antemortem=False)


def test_export_lists_lossy_teeth_and_omits_unconfirmed_findings():
    chart = {18: Finding(Status.LOST), 17: Finding(Status.SOUND, confirmed=False), 16: Finding(Status.EXTRACTED)}
    record = ncic.format_record(chart, antemortem=False)
    assert record.text.startswith("01/ 02/ 03X")
    assert record.lossy_teeth == (18, 17)


@pytest.mark.parametrize("notation", Notation)
def test_winid_export_is_lossy_only_for_unrepresentable_findings(notation):
    rng = random.Random(1)
    for _ in range(30):
        chart = generate_random_chart(rng, PERMANENT)
        for tooth in winid.format_record(chart, notation).lossy_teeth:
            finding = chart[tooth]
            lacks_surfaces = finding.status in {Status.PRESENT, Status.RESTORED} and not finding.surfaces
            assert lacks_surfaces or finding.marks - set(winid.MARKS.values()) or len(finding.marks) > 5


def test_export_never_converts_treated_tooth_to_sound():
    rng = random.Random(2)
    for _ in range(30):
        chart = generate_random_chart(rng)
        assert deserialize_findings(serialize_findings(chart)) == chart
        for parsed_chart in (
            winid.parse_record(winid.format_record(chart, UNIVERSAL).text, UNIVERSAL),
            ncic.parse_record(ncic.format_record(chart, antemortem=False).text, antemortem=False),
        ):
            sound_teeth = [tooth for tooth, finding in parsed_chart.items() if finding.status is Status.SOUND]
            assert all(chart[tooth].status in {Status.SOUND, Status.UNERUPTED} for tooth in sound_teeth)


def test_fuzzed_record_is_rejected_or_round_trips():
    rng = random.Random(3)
    parsed_count = 0
    tokens = [*"MODFLIUVXJ/-ABCEGHNPRSTZ ,\n\0ß²٣", "ALL", "1", "4", "03", "14", "55", "9" * 30]
    for _ in range(3000):
        text = "".join(
            [
                rng.choice(["4", "14", ""]),
                *rng.choices(tokens, k=rng.randrange(6)),
            ]
        )
        with suppress(ChartError):
            chart = ncic.parse_record(text, antemortem=False)
            parsed_count += 1
            assert not ncic.format_record(chart, antemortem=False).lossy_teeth
        try:
            chart = winid.parse_record(text, UNIVERSAL)
        except ChartError:
            continue
        parsed_count += 1
        assert set(winid.format_record(chart, UNIVERSAL).lossy_teeth) <= set(chart)
    assert parsed_count > 200


@pytest.mark.parametrize(
    "data", [[], {"16": 3}, {"19": {}}, {"16": {"status": "sound", "surfaces": "M", "marks": [], "confirmed": True}}]
)
def test_invalid_chart_json_is_rejected(data):
    with pytest.raises(ChartError):
        deserialize_findings(data)


@pytest.mark.parametrize(
    "text",
    ["3 O\nI DO\nL O", "3 o, i do; l o", "I - DO\r\nL: O\r\n3 O", '"3","O"\n"I","DO"\n"L","O"', "3\tO\nI\tDO\nL\tO"],
)
def test_universal_letters_are_parsed_as_primary_teeth(text):
    findings = winid.parse_record(text, UNIVERSAL)
    assert {tooth: finding.surface_letters for tooth, finding in findings.items()} == {16: "O", 64: "OD", 74: "O"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3 O I DO L O", "could be part of its code, or primary tooth"),
        ("3\nI DO", "or primary tooth I"),
        ("3 M, O, D", "“O”, after tooth 3, has no tooth number"),
        ("3 MO\nDF", "“DF”, after tooth 3, has no tooth number"),
        ("3 O\nL\n4 X", "“L”, after tooth 3, has no tooth number"),
    ],
)
def test_ambiguous_code_is_rejected_with_cause(text, cause):
    with pytest.raises(ChartError, match=cause):
        winid.parse_record(text, UNIVERSAL)


def test_tooth_letters_are_rejected_in_fdi_and_ncic_records():
    with pytest.raises(ChartError, match="“L O” has no tooth number"):
        winid.parse_record("16 O\nL O", Notation.FDI)
    with pytest.raises(ChartError, match="“L O” has no tooth number"):
        ncic.parse_record("03 M\nL O", antemortem=True)
