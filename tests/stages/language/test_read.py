import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.reading import canonical, cases
from stages.common.sentences import read_sentences
from stages.language import Query, read, revision, spell, tree, walk
from stages.site import Site, Zone

ZONES = Site(zones=tuple(Zone(n, ()) for n in ("Loading Bay", "gate", "north arm", "east arm")))


def reading(sentence, zones=Site()):
    return " | ".join(map(spell, read([sentence], zones)[0].subjects))


def test_the_development_sentences_are_read_as_meant():
    wrong = {
        sentence: found
        for sentence, right in cases("development").items()
        if canonical(found := reading(sentence)) not in map(canonical, right)
    }
    assert not wrong


@pytest.mark.parametrize(
    "request_",
    [
        "all of the {}",
        "footage of {}",
        "show me clips with {}, if any",
        "scan the video for {}",
        "help me find the {}",
        "monitor the {}",
        "how many {} can you see",
        "does this video contain {}?",
        "are there any {} in this video",
        "no, the {}",
        "1. {}",
        "every time there are {} on camera",
    ],
)
def test_a_request_is_read_as_what_it_asks_for(request_):
    for asked in "red cars", "trucks turning right", "cars that stop then turn left", "men in hats":
        assert reading(request_.format(asked)) == reading(asked)


def test_a_zone_keeps_a_name_that_could_be_a_request():
    site = Site(zones=(Zone("check", ()),))
    assert "check" in reading("check the people inside", site)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("穿红色衣服的女人", "woman: wearing (clothing: red)"),
        ("没有戴头盔的人", "person: not wearing (helmet)"),
        ("桌子旁边的椅子", "chair: next to (table)"),
        ("die schwarze Katze", "cat: black"),
        ("la voiture rouge", "car: red"),
        ("la personne qui ne bouge pas", "person: not moving"),
        ("el hombre que lleva una camisa azul", "man: wearing (shirt: blue)"),
        ("o carro branco", "car: white"),
        ("czerwony samochód", "car: red"),
        ("赤い車", "car: red"),
        ("чемодан под столом", "suitcase: under (table)"),
        ("siyah kedi", "cat: black"),
        ("der Hund von gestern", 'dog: cannot judge "gestern"'),
    ],
)
def test_other_languages(sentence, expected):
    assert reading(sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("people in the loading bay for over 10 s", "[in zone Loading Bay] for 10 s or more"),
        ("cars from the north arm to the east arm", "[in zone north arm then in zone east arm]"),
        ("a van that crosses the gate after 22:00", "in zone gate, after 22:00"),
        ("whoever enters the gate", "entering gate"),
        ("workers in the loading bay without a helmet", "in zone Loading Bay, not with (helmet)"),
        ("cars that enter the gate, but not the fastest", "entering gate, not fastest"),
        ("all cars in the loading bay except the first", "in zone Loading Bay, not earliest"),
        (
            "everyone at the gate except the man on the left",
            "not is (man: on the left), in zone gate",
        ),
        ("a man painting the gate", '"painting", cannot judge "gate"'),
    ],
)
def test_zones(sentence, expected):
    assert reading(sentence, ZONES).partition(": ")[2] == expected


def test_a_zone_that_the_site_lacks_names_the_fix():
    (query,) = read(["cars from the north arm"])
    (doubt,) = (node for node in walk(query) if isinstance(node, tree.Unjudged))
    assert "site.toml" in doubt.reason


@pytest.mark.parametrize(
    ("words", "condition"),
    [
        ("after 1:30", tree.During(90, None)),
        ("before 2 minutes 5 seconds", tree.During(None, 125)),
        ("between 5 and 10 minutes", tree.During(300, 600)),
        ("between 11 and 11:30 pm", tree.During(82800, 84600, "clock")),
        ("after 12 am", tree.During(0, None, "clock")),
        ("for under half a minute", tree.For(None, None, 30)),
        ("slower than twenty five km/h", tree.Speed(None, 25)),
        ("faster than 10 m/s", tree.Speed(36, None)),
    ],
)
def test_quantities(words, condition):
    assert read([f"cars {words}"])[0].subjects[0].conditions == (condition,)


@pytest.mark.parametrize(
    ("sentence", "caption", "number"),
    [
        ("a boy riding a bicycle to the left after 5 s", "a boy riding a bicycle", "any"),
        ("the nearest red car behind the bus", "the red car", "one"),
        ("women who wear hats and do not run", "women wearing hats", "many"),
        ("an oncoming white van", "a white van", "any"),
        ("his sneakers", "sneaker", "many"),
        ("red or white cars", "car", "many"),
    ],
)
def test_a_caption_has_only_what_one_picture_shows(sentence, caption, number):
    (subject,) = read([sentence])[0].subjects
    assert (subject.caption, subject.number) == (caption, number)


def test_only_what_is_no_word_is_corrected():
    slip, word, new, initials = read(["wihte van", "bed car", "a man vaping", "an NYPD car"])
    assert slip.corrections == (("wihte", "white"),)
    assert word.corrections == new.corrections == initials.corrections == ()
    assert spell(slip) == 'van: white; "wihte" taken for "white"'


def test_emoji_alone_are_a_sentence():
    assert [spell(query) for query in read(read_sentences(["🔴🚗", "🐶"]))] == ["car: red", "dog"]


SENTENCES = st.sampled_from(sorted(cases("development")))
WORDS = sorted({word for sentence in cases("development") for word in sentence.split()})
SALADS = st.lists(st.sampled_from([*WORDS, ",", "'s", "gate"]), min_size=1, max_size=12).map(
    " ".join
)
ODD_WORDS = ("gnarled", "wobbly", "doohickey", "juggling", "frantically", "sdfkjh", "suspicious")


@settings(max_examples=200)
@given(SENTENCES | SALADS, st.sampled_from(ODD_WORDS), st.integers(0, 12))
def test_no_word_is_dropped(sentence, word, at):
    words = sentence.split()
    (query,) = read([" ".join([*words[:at], word, *words[at:]])], ZONES)
    assert word in spell(query) or (word == "gnarled" and "gnarling" in spell(query))


@settings(max_examples=60)
@given(SENTENCES | SALADS, st.sampled_from(["sdfkjh", "suspicious"]), st.integers(0, 12))
def test_what_cannot_be_judged_is_reported_wherever_it_stands(sentence, word, at):
    words = sentence.split()
    (query,) = read([" ".join([*words[:at], word, *words[at:]])], ZONES)
    assert any(isinstance(node, tree.Unjudged) and word in node.words for node in walk(query))


@given(SENTENCES, st.sampled_from(["{}...", "{}…", "{}!!!", '"{}"', " ({})?", "{}."]))
def test_punctuation_and_case_change_nothing(sentence, form):
    assert reading(form.format(sentence.upper())) == reading(sentence.lower())


@settings(max_examples=60)
@given(SALADS | st.text(max_size=30))
def test_any_text_is_read_as_something(text):
    (query,) = read([text], ZONES)
    assert query.subjects
    assert all(subject.noun and subject.caption for subject in query.subjects)
    assert json.loads(json.dumps(query.to_json()))["node"] == "Query"
    assert all(spell(node) for node in walk(query))


@pytest.mark.parametrize(
    "part", ["a dog next to ", "the man's ", "not ", "red and ", "stops then ", "cars or ", "的车"]
)
def test_the_longest_sentence_does_not_nest_too_deep(part):
    (query,) = read([part * (2000 // len(part))])
    assert spell(query)
    assert Query.from_json(query.to_json()) == query


def test_reading_english_loads_no_model():
    script = (
        "import sys; from stages.language import read, revision; read(['a rde car']);"
        "print(revision(), {'torch', 'transformers', 'tokenizers'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout == f"{revision()} set()\n"


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(["{} moving {}", "the {} parked {}", "{} {} which are parking"]),
    st.sampled_from(["cars", "van", "people", "dogs"]),
)
def test_left_before_a_noun_is_a_side_as_right_is(pattern, noun):
    left, right = (reading(pattern.format(side, noun)) for side in ("left", "right"))
    assert "on the left" in left and left.replace("left", "right") == right


def test_right_after_is_a_limit_of_time():
    assert reading("people who enter the gate right after a van", ZONES) == (
        "person: entering gate, within 5 s after (van: entering gate)"
    )
