import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.refer.language import read
from stages.refer.language.nouns import noun

READINGS = {
    'THE "Red" CAR!': "red, car",
    "a crimson-coloured hatchback": "red, hatchback",
    "the automobile with a white exterior": "car, white",
    "a dark blue lorry": "blue, truck",
    "red and white cars": "red or white, car",
    "cars that are neither red nor white": "car, not red, not white",
    "cars and trucks on the left": "car, left | truck, left",
    "red cars and people": "red, car | person",
    "cars, trucks and buses": "car | truck | bus",
    "everything except cars": "everything, not is (car)",
    "traffic coming at us": "vehicle, towards",
    "the car on the left turning right": "car, left, turning, turning right",
    "birds flying to the left": "bird, moving, leftward",
    "the car coming from the right": "car, moving, leftward",
    "cars on the left side of the road": "car, left",
    "the car at the top of the screen": "car, top",
    "the ego car is faster than the blue cars": "blue, car, slower",
    "the nearest car": "nearest, car",
    "the chair nearest the table": "chair, nearest (dining table)",
    "the dog left of the man": "dog, left (man)",
    "a person on a bicycle": "person, with (bicycle)",
    "people without a helmet": "person, not with (helmet)",
    "a man in a red shirt and jeans": "man, with (red, shirt), with (jeans)",
    "a brown cow grazing": 'brown, cow, "grazing"',
    "the blue sky": "blue, sky",
    "穿红色衣服的女人": "woman, with (red, clothes)",
    "die schwarze Katze": "black, cat",
    "la voiture rouge": "car, red",
    "o carro branco": "car, white",
    "czerwony samochód": "red, car",
    "赤い車": "red, car",
    "桌子旁边的椅子": "chair, near (dining table)",
}


def test_sentences_are_read_as_meant():
    found = [" | ".join(map(str, phrases)) for phrases in read(list(READINGS))]
    assert dict(zip(READINGS, found, strict=True)) == READINGS


WORDS = "the not and or , red cars man shirt with near left moving between us road nearest 的 车"


@given(
    st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=9).map(" ".join)
    | st.text(max_size=30)
)
def test_any_text_is_read_as_something(text):
    (phrases,) = read([text])
    assert phrases
    assert all(demand for phrase in phrases for demand in phrase.demands)


@pytest.mark.parametrize(
    ("asked", "label", "covered"),
    [
        ("people", "Pedestrian", True),
        ("vehicles", "Van", True),
        ("sofa", "couch", True),
        ("puppies", "dog", True),
        ("traffic cones", "traffic_cone", True),
        ("car", "bus", False),
        ("goat", "sheep", False),
        ("taxi", "car", False),
    ],
)
def test_nouns_cover_labels_by_meaning(asked, label, covered):
    assert noun(asked).covers(noun(label)) == covered
