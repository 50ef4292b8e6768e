"""Sentences that name a site's place, and also describe what is there."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.language import read, spell
from stages.language.tree import InZone
from stages.site import Line, Site, Zone

SITE = Site(
    zones=tuple(Zone(name, ()) for name in ("yard", "porch", "till")),
    lines=(Line("gate", 0, 0, 0, 9),),
)
SUBJECTS = "a man", "a girl in a purple top", "workers", "someone", "a derrickman"
DESCRIPTIONS = (
    "walking a dog",
    "leaving a parcel",
    "who takes a box",
    "getting out of a car",
    "doing star jumps",
    "using a ladder",
    "breaking a window",
    "lying on their back",
    "falling off",
    "who trips",
    "behind a reversing truck",
    "next to a parked car",
    "following a dog",
    "having a drink",
    "with a vest but no helmet",
    "wearing neither a vest nor a helmet",
    "at the far end of the road",
    "on their own",
)


@given(
    st.sampled_from(SUBJECTS),
    st.sampled_from(DESCRIPTIONS),
    st.sampled_from(["{} {} in the yard", "in the yard, {} {}"]),
)
def test_a_place_adds_itself_and_changes_nothing_else(who, what, order):
    (plain,) = read([f"{who} {what}"])[0].subjects
    (placed,) = read([order.format(who, what)], SITE)[0].subjects
    assert placed.noun == plain.noun
    assert {*placed.conditions} == {*plain.conditions, InZone("yard")}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("who took a parcel from the porch?", "taking (package), near porch"),
        ("a parcel that was taken from the porch", "taken by (person), in zone porch"),
        ("a man throwing a bag into the yard", '"throwing a bag", near yard'),
        ("a man pushing a trolley into the yard", '"pushing a trolley", entering yard'),
        ("a man who smokes and then enters the yard", '["smoking" then entering yard]'),
        ("who enters the yard after taking a box", "[taking (box) then entering yard]"),
        ("people crossing the gate while using a phone", 'crossing gate, "using a phone"'),
        ("a man with a ladder who never enters the yard", "with (ladder), never entering yard"),
        ("a car following a truck into the yard", "entering yard, after (truck: entering yard)"),
        ("a car in the yard when a man is dancing", 'in zone yard, while (man: "dancing")'),
        ("a car in the yard that is not white", "in zone yard, not white"),
        ("people walking in the yard", "in zone yard, moving"),
        ("cars that cross the gate twice", "[crossing gate] 2+ times"),
        ("a car blocking the gate", "near gate, still"),
        ("someone approaching the porch", "going towards porch"),
        ("someone walking away from the gate", "going away from gate"),
        (
            "a man in the yard next to a car on the porch",
            "in zone yard, next to (car: in zone porch)",
        ),
        ("a man looking at the yard", '"looking", cannot judge "yard"'),
        (
            "people in the yard or on the porch in a hood",
            "wearing (hood), [in zone yard or in zone porch]",
        ),
        ("cars in the yard next to the gate", "in zone yard, near gate"),
        ("someone hanging around the gate", "near gate"),
        ("a delivery on the porch", "leaving behind (thing), in zone porch"),
        ("a man at the till", "in zone till"),
        ("a man behind the till", 'cannot judge "till"'),
        ("the car nearest the gate", 'cannot judge "gate"'),
        ("a car at the end of the yard", 'cannot judge "yard"'),
        ("cars that cross the gate on red", 'crossing gate, cannot judge "on red"'),
    ],
)
def test_what_is_done_at_a_place(sentence, expected):
    assert spell(*read([sentence], SITE)).partition(": ")[2] == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "someone who enters empty-handed and leaves with a box",
        "someone who enters the yard with a ladder and leaves without one",
        "a man who waves twice in the yard",
    ],
)
def test_what_changes_in_a_way_that_pictures_do_not_tell_is_not_judged(sentence):
    assert "cannot judge" in spell(*read([sentence], SITE))


def test_words_after_the_place_are_in_the_caption():
    (subject,) = read(["a cashier at the till wearing a red apron"], SITE)[0].subjects
    assert subject.caption == "cashier wearing a red apron"
