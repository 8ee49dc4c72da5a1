"""Sentences that list how a comparison's records differ from those on which an opinion was given."""

from collections.abc import Iterator

from django.db.models import Q

from matching.engine.charts.mouth import deserialize_mouth
from matching.engine.charts.notation import Notation, describe_teeth
from matching.models import Comparison, Event, EventAction, EventKind, Opinion
from matching.reports.contents import NOT_RECORDED, ChartEntry, Facts, Material, ReportRecords
from matching.services.comparison.evidence_set import EvidenceSet, format_timestamp


def list_changes(comparison: Comparison, evidence: EvidenceSet, notation: Notation) -> list[str]:
    """List the changes in `evidence` since the signature of `comparison`, or since its pending first opinion."""
    if comparison.state == Comparison.State.SIGNED:
        return list(_diff_records(comparison.snapshots.latest("number").contents, evidence.records, notation))
    if not comparison.is_under_review:
        return []
    first = comparison.opinions.get(round=comparison.round, is_review=False)
    if first.evidence_sha256 == evidence.sha256:
        return []
    if not first.records:
        return _list_logged_changes(first, evidence)
    return list(_diff_records(first.records, evidence.records, notation))


def _diff_records(old: ReportRecords, new: ReportRecords, notation: Notation) -> Iterator[str]:
    yield from _diff_value("The scale of conclusions", old["scale"], new["scale"])
    yield from _diff_facts("The request", old.get("request", []), new["request"])
    yield from _diff_facts("The remains", old["case"], new["case"])
    yield from _diff_facts("The person", old["subject"], new["subject"])
    yield from _diff_materials(old["materials"], new["materials"])
    for side in ("PM", "AM"):
        removed = [chart for chart in old["charts"] if chart["side"] == side and chart not in new["charts"]]
        added = [chart for chart in new["charts"] if chart["side"] == side and chart not in old["charts"]]
        yield from _diff_charts(side, removed, added, notation)


def _diff_value(label: str, old: str, new: str) -> Iterator[str]:
    if old != new:
        yield f"{label} changed from “{old}” to “{new}”."


def _diff_facts(heading: str, old: Facts, new: Facts) -> Iterator[str]:
    old_values = dict(old)
    new_values = dict(new)
    for label in old_values | new_values:
        old_value = old_values.get(label, NOT_RECORDED)
        yield from _diff_value(f"{heading}: {label.lower()}", old_value, new_values.get(label, NOT_RECORDED))


def _diff_materials(old: list[Material], new: list[Material]) -> Iterator[str]:
    unmatched = {(material["side"], material["sha256"]): material for material in old}
    for material in new:
        label = f"{material['side']} file {material['name']}"
        previous = unmatched.pop((material["side"], material["sha256"]), None)
        if previous is None:
            yield f"{label} was added."
            continue
        yield from _diff_value(f"{label}: name", previous["name"], material["name"])
        yield from _diff_value(f"{label}: source", previous["source"], material["source"])
        yield from _diff_value(f"{label}: receipt", previous["received"], material["received"])
        removed = [caption for caption in previous["radiographs"] if caption not in material["radiographs"]]
        added = [caption for caption in material["radiographs"] if caption not in previous["radiographs"]]
        yield from _diff_value(f"{label}: radiographs", "; ".join(removed) or "none", "; ".join(added) or "none")
    for material in unmatched.values():
        yield f"{material['side']} file {material['name']} was withdrawn."


def _diff_charts(side: str, removed: list[ChartEntry], added: list[ChartEntry], notation: Notation) -> Iterator[str]:
    """Chart entries have no id, so one removed entry and one added entry are taken as an edit."""
    if len(removed) != 1 or len(added) != 1:
        yield from (f"{side} chart withdrawn (date: {chart['date']})." for chart in removed)
        yield from (f"{side} chart added (date: {chart['date']})." for chart in added)
        return
    old, new = removed[0], added[0]
    yield from _diff_value(f"{side} chart: date", old["date"], new["date"])
    yield from _diff_value(f"{side} chart: source", old["source"], new["source"])
    teeth = sorted(old["findings"].keys() | new["findings"].keys())
    changed_teeth = [int(tooth) for tooth in teeth if old["findings"].get(tooth) != new["findings"].get(tooth)]
    if changed_teeth:
        yield f"{side} chart: findings changed for {describe_teeth(changed_teeth, notation)}."
    old_mouth, new_mouth = (deserialize_mouth(entry.get("mouth", {})) for entry in (old, new))
    yield from _diff_facts(f"{side} chart", old_mouth.list_facts(), new_mouth.list_facts())
    for tooth in sorted({*old_mouth.tooth_notes, *new_mouth.tooth_notes}):
        old_note, new_note = (mouth.tooth_notes.get(tooth, NOT_RECORDED) for mouth in (old_mouth, new_mouth))
        yield from _diff_value(f"{side} chart: note on {describe_teeth([tooth], notation)}", old_note, new_note)
    if old.get("history") != new.get("history"):
        yield f"{side} treatment history was edited."


def _list_logged_changes(opinion: Opinion, evidence: EvidenceSet) -> list[str]:
    """List the edits since `opinion` from the custody log, which names the record but holds no values."""
    case, subject = evidence.case, evidence.subject
    details = Q(target__in=[case.incident.uuid, case.uuid, subject.uuid])
    details &= Q(action__in=[EventAction.EDITED, EventAction.DUPLICATE_MERGED])
    materials = Q(case=case.uuid, subject=None) | Q(case=None, subject=subject.uuid)
    materials &= Q(kind__in=[EventKind.EXHIBIT, EventKind.RADIOGRAPH, EventKind.CHART])
    materials &= ~Q(action__in=[EventAction.VIEWED, EventAction.EXPORTED])
    events = Event.objects.filter(details | materials, at__gt=opinion.created_at).select_related("actor")
    return [
        f"{event.actor or 'Dentweb'} {event.action} {event.kind}, {format_timestamp(event.at)}." for event in events
    ]
