"""Every pair of findings, checked against rules that share no code with the comparison module.

Each finding is reduced to irreversible facts, each True, False or None (not recorded). A fact that goes from True to
False is unexplainable; one that goes from False to True, or a change of replaceable hardware, is explainable.
"""

from itertools import combinations, product

import pytest

from matching.engine.charts.comparison import compare_charts, compare_findings
from matching.engine.charts.findings import Finding, Mark, Status
from matching.engine.charts.notation import LOWER, PERMANENT, UPPER
from matching.engine.charts.search import rank_charts, summarize_chart

MATERIAL_NAMES = {"amalgam", "resin", "gold", "porcelain", "non-precious metal", "temporary"}
REPLACEMENT_NAMES = {"implant", "pontic", "denture tooth"}
MATERIAL_SETS = [(), *combinations(sorted(MATERIAL_NAMES), 1), ("amalgam", "resin"), ("gold", "porcelain")]


def build_finding(status, *marks, surfaces=""):
    return Finding(Status(status), frozenset(surfaces), frozenset(map(Mark, marks)))


DENTURES = dict.fromkeys(PERMANENT, build_finding("extracted", "denture tooth"))
IMPLANT = build_finding("extracted", "implant")


def iter_findings():
    root_options = [(), ("root filling",)]
    crown_options = [(), ("crown",)]
    yield from (build_finding("no information"), build_finding("unerupted"), build_finding("sound", "anomaly"))
    for status, root in product(["present", "sound", "lost after death"], root_options):
        yield build_finding(status, *root)
    surface_options = ["", "O", "MO", "OD", "MODFL"]
    for surfaces, root, crown, materials in product(surface_options, root_options, crown_options, MATERIAL_SETS):
        yield build_finding("restored", *root, *crown, *materials, surfaces=surfaces)
    replacement_options = [(), *combinations(sorted(REPLACEMENT_NAMES), 1), ("implant", "denture tooth")]
    for replacement, materials in product(replacement_options, MATERIAL_SETS):
        yield build_finding("extracted", *replacement, *materials)


def get_irreversible_facts(finding, *, antemortem):
    facts = {"missing": finding.status == "extracted"}
    if facts["missing"]:
        return facts
    facts["erupted"] = finding.status != "unerupted"
    crown_examined = finding.status in {"sound", "restored"}
    retained_root = antemortem and finding.status == "lost after death"
    if crown_examined or retained_root or "root filling" in finding.marks:
        facts["root filled"] = "root filling" in finding.marks
    if crown_examined or retained_root:
        facts["damaged"] = finding.status != "sound"
    if "crown" in finding.marks:
        facts["crowned"] = True
    elif finding.surfaces:
        facts |= {"crowned": False, **{surface: surface in finding.surfaces for surface in "MODFL"}}
    elif finding.marks & MATERIAL_NAMES in ({"amalgam"}, {"resin"}, {"amalgam", "resin"}):
        facts["crowned"] = False
    return facts


def get_expected_outcome(am, pm):
    if "no information" in {am.status, pm.status}:
        return "not comparable"
    am_facts = get_irreversible_facts(am, antemortem=True)
    pm_facts = get_irreversible_facts(pm, antemortem=False)
    transitions = {(value, pm_facts.get(fact)) for fact, value in am_facts.items()}
    if (True, False) in transitions:
        return "unexplainable"
    am_materials = am.marks & MATERIAL_NAMES
    pm_materials = pm.marks & MATERIAL_NAMES
    material_changed = am_materials and pm_materials and am_materials != pm_materials
    replacement_changed = am.marks & REPLACEMENT_NAMES != pm.marks & REPLACEMENT_NAMES
    root_rebuilt = (am.status, pm.status) == ("lost after death", "restored")
    if (False, True) in transitions or material_changed or replacement_changed or root_rebuilt:
        return "explainable"
    both_examined = am.status == pm.status and am.status not in {"present", "lost after death"}
    return "concordant" if both_examined or "root filling" in am.marks & pm.marks else "not comparable"


def test_every_finding_pair_matches_reference_rules():
    mismatches = [
        (str(am), str(pm), compare_findings(am, pm))
        for am, pm in product(iter_findings(), repeat=2)
        if compare_findings(am, pm)[0] != get_expected_outcome(am, pm)
    ]
    assert mismatches[:5] == []


@pytest.mark.parametrize("replacement", sorted(REPLACEMENT_NAMES))
def test_reason_names_matching_replacement(replacement):
    finding = build_finding("extracted", replacement)
    assert compare_findings(finding, finding) == ("concordant", f"{replacement.capitalize()} in both.")


@pytest.mark.parametrize("omitted_teeth", [(), (18, 28, 38, 48)])
@pytest.mark.parametrize("pm_marks", [(), ("denture tooth",)])
def test_edentulous_arches_have_no_concordant_tooth(omitted_teeth, pm_marks):
    am = {tooth: finding for tooth, finding in DENTURES.items() if tooth not in omitted_teeth}
    pm = dict.fromkeys(am, build_finding("extracted", *pm_marks))
    assert {row.outcome for row in compare_charts(am, pm)} == {"not comparable"}


def test_implants_and_dentate_arch_are_concordant_despite_edentulous_arch():
    chart = DENTURES | {13: IMPLANT, 33: build_finding("sound")}
    assert {row.tooth for row in compare_charts(chart, chart) if row.outcome == "concordant"} == {13, *LOWER}


def test_tooth_in_previously_edentulous_arch_is_unexplainable():
    rows = compare_charts(DENTURES, DENTURES | {11: build_finding("sound")})
    assert [row.tooth for row in rows if row.outcome == "unexplainable"] == [11]


def compute_score(pm, am):
    sound_chart = summarize_chart(dict.fromkeys(PERMANENT, build_finding("sound")))
    charts = [(0, summarize_chart(am)), *((subject, sound_chart) for subject in range(1, 200))]
    return next(candidate.score for candidate in rank_charts(pm, charts) if candidate.subject == 0)


def test_search_counts_edentulous_arch_as_one_finding():
    upper_denture = {tooth: DENTURES[tooth] for tooth in UPPER}
    one_absence = {11: DENTURES[11]}
    assert compute_score(upper_denture, upper_denture) == pytest.approx(compute_score(one_absence, one_absence))


def test_search_distinguishes_implant_from_absence():
    absence = {36: build_finding("extracted")}
    assert compute_score({36: IMPLANT}, {36: IMPLANT}) > compute_score({36: IMPLANT}, absence) + 2
    assert compute_score(absence, absence) > compute_score(absence, {36: IMPLANT}) + 2
