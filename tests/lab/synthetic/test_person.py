import pytest

from matching.lab.synthetic import Filling, Material, Presence, ToothState, after_death, make_person, treated


def get_treatment_stage(state):
    return state.presence is Presence.EXTRACTED, state.crown, state.root_filled, len(state.fillings)


def test_treatment_is_monotonic():
    changed_count = 0
    for seed in range(40):
        before = make_person(seed)
        after = treated(before, years=10, seed=seed)
        for fdi, old_state in before.teeth.items():
            new_state = after.teeth[fdi]
            changed_count += new_state != old_state
            assert get_treatment_stage(new_state) >= get_treatment_stage(old_state)
            assert new_state.root_filled >= old_state.root_filled or not new_state.in_mouth
            assert (
                new_state.fillings[: len(old_state.fillings)] == old_state.fillings
                or new_state.crown
                or not new_state.in_mouth
            )
    assert changed_count > 40


def test_negative_years_raise_value_error():
    with pytest.raises(ValueError, match="years=-1"):
        treated(make_person(0), years=-1)


def test_postmortem_loss_affects_only_erupted_teeth():
    person = make_person(3)
    remains = after_death(person, loss=1)
    changes = {
        (old_state.presence, remains.teeth[fdi].presence)
        for fdi, old_state in person.teeth.items()
        if remains.teeth[fdi] != old_state
    }
    assert changes == {(Presence.PRESENT, Presence.LOST_AFTER_DEATH)}


def test_filled_surfaces_are_merged_in_charting_order():
    fillings = Filling("OD", Material.AMALGAM, 0), Filling("MO", Material.COMPOSITE, 1)
    assert ToothState(fillings=fillings).surfaces == "MOD"
