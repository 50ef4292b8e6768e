"""The judge against a slow, plain evaluator, which knows only the table of `rmot events`."""

from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import exact
from benchmarks.exact.__main__ import measure
from stages.events import EventsSettings, events
from stages.kinds import kind_of, kinds
from stages.language import Query, read, spell, walk
from stages.language.tree import (
    Action,
    Always,
    And,
    During,
    Each,
    For,
    InZone,
    Look,
    Motion,
    Not,
    Or,
    Rank,
    Relation,
    Setting,
    Subject,
    Then,
    Times,
    Unjudged,
)  # fmt: skip
from stages.models.vocabulary import COCO
from stages.site import Line, Site, Zone
from tests.stages.refer.scenes import FPS, T, answers, between, scene

SITE = exact.site("depot")
ZONES, LINES = exact.NAMES["depot"][:3], exact.NAMES["depot"][3:]


@pytest.fixture(scope="module", params=[11, 12])
def world(request, tmp_path_factory):
    tracks = exact.write_scene(tmp_path_factory.mktemp("exact") / "t.parquet", request.param)
    table = pq.read_table(events(tracks, tracks.with_name("e.parquet"), EventsSettings(SITE)))
    ends = [("time", "min"), ("time", "max")]
    lives = pq.read_table(tracks).group_by(["track_id", "label"]).aggregate(ends).to_pylist()
    things = {
        life["track_id"]: SimpleNamespace(
            label=life["label"],
            life=(life["time_min"], life["time_max"]),
            rows=[row for row in table.to_pylist() if row["track_id"] == life["track_id"]],
        )
        for life in lives
    }
    return SimpleNamespace(asked=exact.inquiry(tracks, SITE), things=things)


def stays(node, thing):
    event = "stop" if isinstance(node, Motion) else "visit"
    own = [
        r
        for r in thing.rows
        if r["event"] == event and r["place"] == getattr(node, "name", r["place"])
    ]
    return [(row["from"], row["to"]) for row in own]


def is_an_edge(time, thing):
    """Whether a visit's end is between two boxes, and not the first or the last that counts."""
    is_a_box = abs(5 * time - round(5 * time)) < 1e-6
    return not (is_a_box and min(abs(time - end) for end in thing.life) < 0.25)


def holds(node, time, thing, world):
    match node:
        case During(start, end):
            return (start or 0) <= time <= (end or 1e9)
        case Relation(link, (other,)):
            rest = [t for t in world.things.values() if t is not thing and t.label == other.noun]
            if link == "while":
                return any(holds(other.conditions[0], time, t, world) for t in rest)
            theirs = [at for t in rest for at in instants(other.conditions[0], t, world)]
            return any(at < time if link == "after" else at > time for at in theirs)
    return any(start <= time <= end for start, end in stays(node, thing))


def instants(node, thing, world):
    match node:
        case InZone(name, "crossing"):
            return [r["from"] for r in thing.rows if r["place"] == name]
        case InZone(name, "entering"):
            return [a for a, _ in stays(node, thing) if is_an_edge(a, thing)]
        case InZone(name, "leaving"):
            return [b for _, b in stays(node, thing) if is_an_edge(b, thing)]
        case Or(parts):
            return sorted({at for part in parts for at in instants(part, thing, world)})
        case And((event, state)):
            return [at for at in instants(event, thing, world) if holds(state, at, thing, world)]


def is_true(node, thing, world):
    match node:
        case Always(Not(part)) | Not(part):
            return not is_true(part, thing, world)
        case Each(parts):
            return all(is_true(part, thing, world) for part in parts)
        case Then(steps, within):
            ways = product(*(instants(step, thing, world) for step in steps))
            return any(all(0 < b - a <= (within or 1e9) for a, b in pairwise(way)) for way in ways)
        case Times(part, least, most):
            return least <= len(instants(part, thing, world)) <= (most or 1e9)
        case For(part, least, most, total):
            lengths = [b - a for a, b in stays(part, thing)]
            lengths = [sum(lengths)] if total and lengths else lengths
            return any((least or 0) <= length <= (most or 1e9) for length in lengths)
        case InZone(_, "in"):
            return bool(stays(node, thing))
    return bool(instants(node, thing, world))


SECONDS = st.integers(1, 140).map(lambda n: n + 0.0137)
SHORT = st.integers(2, 40).map(lambda n: n + 0.0137)
PLAIN = st.builds(InZone, st.sampled_from(LINES), st.just("crossing")) | st.builds(
    InZone, st.sampled_from(ZONES), st.sampled_from(["entering", "leaving"])
)
INSIDE = st.builds(InZone, st.sampled_from(ZONES))
NOUN = st.sampled_from(["person", "car", "truck", "dog"])


def relations(links, conditions):
    others = st.tuples(st.builds(Subject, NOUN, st.tuples(conditions)))
    return st.builds(Relation, st.sampled_from(links), others)


WHEN = st.one_of(
    st.builds(During, SECONDS),
    st.builds(During, st.none(), SECONDS),
    relations(["before", "after"], PLAIN),
    relations(["while"], INSIDE),
)
EVENT = PLAIN | st.builds(And, st.tuples(PLAIN, WHEN)) | st.builds(Or, st.tuples(PLAIN, PLAIN))
STAY = INSIDE | st.just(Motion("still"))
OCCASION = st.one_of(
    EVENT,
    st.builds(Then, st.lists(EVENT, min_size=2, max_size=3).map(tuple), st.none() | SHORT),
    st.builds(Times, EVENT, st.integers(1, 2), st.none() | st.just(2)),
    st.builds(For, STAY, SHORT, total=st.booleans()),
    st.builds(For, STAY, st.none(), SHORT, st.booleans()),
)
CONDITION = st.recursive(
    OCCASION | INSIDE,
    lambda inner: (
        st.builds(Always, st.builds(Not, inner)) | st.builds(Each, st.tuples(inner, inner))
    ),
    max_leaves=3,
)


def matched(world, *subject):
    found, unjudged = exact.answer(world.asked, Query("", (Subject(*subject),)))
    assert not unjudged
    return found


@settings(max_examples=150)
@given(noun=NOUN, condition=CONDITION)
def test_any_condition(world, noun, condition):
    own = {n: thing for n, thing in world.things.items() if thing.label == noun}
    expected = {n for n, thing in own.items() if is_true(condition, thing, world)}
    assert matched(world, noun, (condition,)) == expected


@settings(max_examples=40)
@given(event=EVENT, by=st.sampled_from(["first", "last"]), place=st.integers(1, 3))
def test_a_rank_is_among_those_that_fit_the_rest(world, event, by, place):
    times = {n: instants(event, t, world) for n, t in world.things.items() if t.label == "car"}
    merits = {n: min(own) if by == "first" else -max(own) for n, own in times.items() if own}
    found = matched(world, "car", (event, Rank(by, place, place)))
    assert [merits[n] for n in found] == sorted(merits.values())[place - 1 : place]


@pytest.mark.parametrize(
    ("start", "sentence", "fits", "shown"),
    [
        ("09:30", "cars after 22:00", False, "after 22:00"),
        ("09:30", "cars before 11 pm", True, "before 23:00"),
        ("09:30", "cars before midnight", True, "before 00:00"),
        ("01:00", "cars after 22:00", True, "after 22:00"),
        ("01:00", "cars before 22:00", False, "before 22:00"),
        ("23:00", "cars before 6 am", True, "before 06:00"),
        ("23:00", "cars after 2 am", False, "after 02:00"),
        ("09:30", "cars after 9", True, "after 09:00"),
        ("20:30", "cars after 9", False, "after 21:00"),
        ("21:30", "cars between 9 and 10 o'clock", True, "from 21:00 to 22:00"),
        ("21:30", "cars after a quarter past nine", True, "after 21:15"),
    ],
)
def test_a_time_of_day(tmp_path, start, sentence, fits, shown):
    tracks = scene(tmp_path / "t.parquet", [("car", 100, 100, 90, 45)])
    asked = exact.inquiry(tracks, Site(start=f"2026-05-01T{start}:00"))
    query = asked.settled(*read([sentence]))
    assert exact.answer(asked, query) == ({1} if fits else set(), [])
    assert spell(query) == f"every car: {shown}"


def test_an_id_that_changes_on_a_line_crosses_once(tmp_path):
    x = 300 + 100 * T.clip(0, 2) + 100 * (T - 5).clip(0)
    cars = [("car", between(a, b, x), 300, 90, 45) for a, b in ((0, 3), (4, 8))]
    site = Site(lines=(Line("gate", 504, 0, 504, 600),))
    asked = exact.inquiry(scene(tmp_path / "t.parquet", cars), site)
    crossing, never = read(["cars that cross the gate", "cars that never cross the gate"], site)
    assert exact.answer(asked, crossing)[0] and not exact.answer(asked, never)[0]


def test_things_put_down_and_taken(tmp_path):
    time = np.arange(240) / FPS
    objects = [
        (
            "person",
            between(0, 9, 100 + 100 * time.clip(0, 3) + 120 * (time - 5).clip(0), time),
            300,
            40,
            120,
        ),
        ("backpack", between(4, 18, 430, time), 345, 30, 30),
        (
            "person",
            between(13, 23, 900 - 110 * (time - 13).clip(0, 4) + 90 * (time - 18.5).clip(0), time),
            300,
            40,
            120,
        ),
        ("person", 100, 500, 40, 120),
        ("suitcase", 130, 545, 30, 30),
    ]
    expected = {
        "who left a bag behind?": [1],
        "someone who takes the backpack away": [3],
        "unattended luggage or bags": [2],
        "an abandoned backpack": [2],
        "the backpack that is picked up": [2],
        "who left a suitcase?": [],
        "someone loitering": [4],
        "people who do not leave a bag": [3, 4],
    }
    tracks = scene(tmp_path / "t.parquet", objects, time)
    assert answers(tracks, expected) == expected
    squares = {"porch": (410, 330, 460, 390), "lawn": (700, 0, 900, 100)}
    zones = (Zone(n, ((a, b), (c, b), (c, d), (a, d))) for n, (a, b, c, d) in squares.items())
    asked = exact.inquiry(tracks, site := Site(zones=tuple(zones)))
    for sentence, ids in {
        "who took a bag from the porch?": {3},
        "who left a bag on the porch?": {1},
        "who took a bag from the lawn?": set(),
    }.items():
        assert exact.answer(asked, *read([sentence], site)) == (ids, []), sentence


def test_going_towards_a_place_and_away_from_it(tmp_path):
    objects = [
        ("person", 50 + 45 * T, 100, 35, 100),
        ("person", 560 + 45 * T, 100, 35, 100),
        ("person", 300, 150 + 45 * T, 35, 100),
        ("person", 450, 500, 35, 100),
    ]
    site = Site(lines=(Line("gate", 504, 0, 504, 600),))
    asked = exact.inquiry(scene(tmp_path / "t.parquet", objects), site)
    towards, away = read(["people approaching the gate", "people going away from the gate"], site)
    assert (exact.answer(asked, towards)[0], exact.answer(asked, away)[0]) == ({1}, {2})


def test_never_is_not_seldom(tmp_path):
    time = np.arange(400) / FPS
    objects = [
        ("person", 100 + 15 * time, 100, 35, 100),
        ("person", 100 + 25 * time - 90 * (time - 20).clip(0, 4), 400, 35, 100),
    ]
    expected = {"people who never go left": [1]}
    assert answers(scene(tmp_path / "t.parquet", objects, time), expected) == expected


def test_rides_meetings_and_following(tmp_path):
    objects = [
        ("car", 500, 150, 220, 110),
        ("person", between(0, 4, 120 + 80 * T), 160, 35, 100),
        ("person", between(6.5, 8, 540 + 120 * (T - 6.5)), 160, 35, 100),
        ("person", 100 + 60 * T.clip(0, 4), 350, 35, 100),
        ("person", 640 - 60 * T.clip(0, 4), 350, 35, 100),
        ("person", 300 + 80 * T, 530, 35, 100),
        ("dog", 170 + 80 * T, 560, 50, 40),
    ]
    expected = {
        "someone getting into a car": [2],
        "who gets out of the car?": [3],
        "people who meet": [4, 5],
        "a dog following someone": [7],
        "someone following the dog": [],
    }
    assert answers(scene(tmp_path / "t.parquet", objects), expected) == expected


def test_paraphrases(tmp_path):
    figures = measure(tmp_path, held_out=False)
    assert figures["right"] > 97 and figures["wrong"] < 2


@pytest.mark.parametrize(
    "sentence",
    ["a woman who jumps twice", "people left of the gate", "a man painting the gate", "how", "s"],
)
def test_what_is_not_read_exactly_is_named_and_goes_to_no_picture(sentence):
    nodes = list(walk(*read([sentence], SITE)))
    pictured = " ".join(n.words for n in nodes if isinstance(n, Action | Look | Setting))
    assert any(isinstance(node, Unjudged) for node in nodes)
    assert not {"twice", "gate"} & {*pictured.split()}
    assert {node.noun for node in nodes if isinstance(node, Subject)}.isdisjoint({"how", "s"})


def test_every_label_that_rmot_gives_is_understood():
    names = [name for name, kind in kinds().items() if kind.role == "thing" and not kind.abstract]
    for name in {*COCO, *names} - {"red kite"}:  # That is a colour and a kite.
        (subject,) = read([name])[0].subjects
        assert kind_of(subject.noun) == kind_of(name) and not subject.conditions, name


@pytest.mark.parametrize(
    ("sentence", "reading"),
    [
        ("a person in a red coat", "person: wearing (coat: red)"),
        ("a car from A to B", "car: [in zone A then in zone B]"),
        ("a car in zone A", "car: in zone A"),
        ("a car heading north", "car: heading north"),
        ("a car that enters north", "car: entering north"),
    ],
)
def test_names_that_are_ordinary_words(sentence, reading):
    zones = tuple(Zone(name, ((0, 0), (9, 0), (9, 9))) for name in ("A", "B", "north"))
    assert spell(*read([sentence], Site(zones=zones))) == reading
