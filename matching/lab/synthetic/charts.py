"""Ground-truth dental charts of synthetic people."""

from matching.engine.charts.findings import Finding, Mark, Status
from matching.lab.synthetic.dental.person import Material, Person, Presence, ToothState

_STATUS_BY_PRESENCE = {
    Presence.UNERUPTED: Status.UNERUPTED,
    Presence.EXTRACTED: Status.EXTRACTED,
    Presence.LOST_AFTER_DEATH: Status.LOST,
}
_MARK_BY_MATERIAL = {Material.AMALGAM: Mark.AMALGAM, Material.COMPOSITE: Mark.RESIN}


def build_chart(person: Person) -> dict[int, Finding]:
    """Return the finding for each tooth of `person`, keyed by FDI number."""
    return {fdi: _convert_tooth_state(tooth) for fdi, tooth in person.teeth.items()}


def _convert_tooth_state(tooth: ToothState) -> Finding:
    if tooth.presence in _STATUS_BY_PRESENCE:
        return Finding(_STATUS_BY_PRESENCE[tooth.presence])
    root_marks = frozenset({Mark.ROOT_FILLING} if tooth.root_filled else ())
    if tooth.crown:
        return Finding(Status.RESTORED, marks=root_marks | {Mark.CROWN})
    materials = {_MARK_BY_MATERIAL[filling.material] for filling in tooth.fillings}
    return Finding(Status.RESTORED if materials else Status.SOUND, frozenset(tooth.surfaces), root_marks | materials)
