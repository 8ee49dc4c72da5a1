"""Synthetic radiographs with ground-truth labels, for the demo, the tests and training."""

from matching.lab.synthetic.dental.exposure import (
    Exposure,
    bitewing,
    carried,
    corresponding_points,
    panoramic,
    periapical,
)
from matching.lab.synthetic.dental.person import (
    Filling,
    Material,
    Person,
    Presence,
    ToothState,
    after_death,
    make_person,
    treated,
)

__all__ = [
    "Exposure",
    "Filling",
    "Material",
    "Person",
    "Presence",
    "ToothState",
    "after_death",
    "bitewing",
    "carried",
    "corresponding_points",
    "make_person",
    "panoramic",
    "periapical",
    "treated",
]
