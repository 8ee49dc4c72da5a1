"""Synthetic people and their dental treatment history. The anatomy is a function of the seed only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum

import numpy as np

ALL_TEETH = tuple(10 * quadrant + position for quadrant in range(1, 5) for position in range(1, 9))

# Annual probability that a tooth needs treatment, from central incisor to third molar.
_YEARLY_RISK = (0.009, 0.009, 0.005, 0.016, 0.021, 0.042, 0.034, 0.018)
_ADULT_AGE = 18


class RandomStream(IntEnum):
    """Independent random streams, so that sampling one component does not change another."""

    HISTORY = 0
    BUILD = 1
    TOOTH = 2
    TOOTH_PAIR = 3
    WORK = 4
    ARCH = 5
    BONES = 6
    TRABECULAE = 7
    TREATMENT = 8
    DEATH = 9
    EXPOSURE = 10

    def create_rng(self, *seeds: int) -> np.random.Generator:
        return np.random.default_rng([self, *seeds])


class Presence(StrEnum):
    PRESENT = "present"
    UNERUPTED = "unerupted"
    EXTRACTED = "extracted"
    LOST_AFTER_DEATH = "lost_after_death"  # leaves an open socket


class Material(StrEnum):
    AMALGAM = "amalgam"
    COMPOSITE = "composite"


@dataclass(frozen=True)
class Filling:
    surfaces: str  # of M, O, D, F and L
    material: Material
    shape: int  # seed of the geometry, which is constant across exposures


@dataclass(frozen=True)
class ToothState:
    presence: Presence = Presence.PRESENT
    fillings: tuple[Filling, ...] = ()
    crown: bool = False
    root_filled: bool = False
    post: bool = False

    @property
    def in_mouth(self) -> bool:
        return self.presence in (Presence.PRESENT, Presence.UNERUPTED)

    @property
    def surfaces(self) -> str:
        """The filled surfaces in charting order."""
        return "".join(surface for surface in "MODFL" if any(surface in filling.surfaces for filling in self.fillings))


@dataclass(frozen=True)
class Person:
    seed: int
    age: float
    caries_rate: float  # multiplier of the annual treatment probability
    teeth: Mapping[int, ToothState]  # all 32, by FDI number


def is_upper(fdi: int) -> bool:
    return fdi < 30


def get_side_sign(fdi: int) -> int:
    """Return -1 for the person's right, which radiographs display on the left, and 1 for their left."""
    return 1 if fdi // 10 in (2, 3) else -1


def make_person(seed: int, *, age: float | None = None) -> Person:
    """Return an adult with a dental history simulated from age 18, at which there are no restorations."""
    rng = RandomStream.HISTORY.create_rng(seed)
    caries_rate = float(rng.lognormal(-0.35, 0.6))
    sampled_age = rng.uniform(22, 62)
    third_molar_states = [Presence.PRESENT, Presence.UNERUPTED, Presence.EXTRACTED]
    probabilities = rng.dirichlet([0.9, 0.4, 0.8])
    teeth = {
        fdi: ToothState(third_molar_states[rng.choice(3, p=probabilities)]) if fdi % 10 == 8 else ToothState()
        for fdi in ALL_TEETH
    }
    years = (sampled_age if age is None else age) - _ADULT_AGE
    return treated(Person(seed, _ADULT_AGE, caries_rate, teeth), years=years)


def treated(person: Person, *, years: float, seed: int = 0) -> Person:
    """Return `person` after `years` of treatment. Teeth progress only from sound to filled, crowned and extracted."""
    if years < 0:
        raise ValueError(f"Expected years >= 0 (an age of at least {_ADULT_AGE}), got {years=}.")
    rng = RandomStream.TREATMENT.create_rng(person.seed, seed, round(person.age * 365))
    teeth = dict(person.teeth)
    for fdi in ALL_TEETH:
        for _ in range(rng.poisson(years * person.caries_rate * _YEARLY_RISK[fdi % 10 - 1])):
            if teeth[fdi].presence is Presence.PRESENT:
                teeth[fdi] = _apply_random_treatment(teeth[fdi], fdi, rng)
    return replace(person, age=person.age + years, teeth=teeth)


def after_death(person: Person, *, seed: int = 0, loss: float = 0.12) -> Person:
    """Return `person` with postmortem tooth loss: probability `loss` for anterior teeth, less for posterior ones."""
    rng = RandomStream.DEATH.create_rng(person.seed, seed)
    teeth = dict(person.teeth)
    for fdi, state in person.teeth.items():
        loss_probability = loss * (1, 1, 1, 0.4, 0.4, 0.1, 0.1, 0.1)[fdi % 10 - 1]
        if rng.random() < loss_probability and state.presence is Presence.PRESENT:
            teeth[fdi] = ToothState(Presence.LOST_AFTER_DEATH)
    return replace(person, teeth=teeth)


def _apply_random_treatment(state: ToothState, fdi: int, rng: np.random.Generator) -> ToothState:
    random_value = rng.random()
    if random_value < (0.55 if state.crown else 0.13):
        return ToothState(Presence.EXTRACTED)
    if state.crown:
        return replace(state, root_filled=True)
    if state.root_filled or (state.fillings and random_value > 0.78):
        root_filled = state.root_filled or rng.random() < 0.5
        return ToothState(crown=True, root_filled=root_filled, post=root_filled and rng.random() < 0.5)
    is_anterior = fdi % 10 <= 3
    surface_patterns = ("M", "D", "MD", "F") if is_anterior else ("O", "O", "O", "MO", "MO", "OD", "OD", "MOD", "F")
    surfaces = surface_patterns[rng.integers(len(surface_patterns))]
    root_filled = random_value > (0.5 if state.fillings else 0.93)
    if root_filled:
        surfaces += "L" if is_anterior else "O" * ("O" not in surfaces)  # the access cavity
    material = Material.COMPOSITE if is_anterior or rng.random() < 0.4 else Material.AMALGAM
    filling = Filling(surfaces, material, int(rng.integers(2**31)))
    return replace(state, fillings=(*state.fillings, filling), root_filled=root_filled)
