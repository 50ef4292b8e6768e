"""Words on a vehicle or a shirt, read by the real embedder."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from stages.describe import describe
from stages.language import read, tree
from stages.search import SearchSettings, search
from tests.samples import write_boxes, write_video
from tests.stages.refer.scenes import answers
from tests.stages.refer.test_status import readings

WORDS = "POLICE", "BAKERY", ""


def test_a_van_is_found_by_its_words_and_never_surely_lacks_them(tmp_path):
    draw = ImageDraw.Draw(image := Image.new("RGB", (720, 240), "grey"))
    boxes = [(20 + 240 * n, 60, 220 + 240 * n, 190) for n in range(len(WORDS))]
    for word, (left, top, right, bottom) in zip(WORDS, boxes, strict=True):
        draw.rounded_rectangle((left, top, right, bottom - 20), 15, "white")
        draw.rectangle((right - 40, top + 10, right - 5, top + 45), "black")
        draw.text((left + 80, top + 55), word, "navy", ImageFont.load_default(32), "mm")
        for x in left + 40, right - 40:
            draw.circle((x, bottom - 20), 20, "black")
    video = write_video(tmp_path / "vans.mp4", [np.asarray(image)] * 20)
    tracks = write_boxes(
        tmp_path / "tracks.parquet",
        "tracks",
        np.arange(20).repeat(3),
        boxes * 20,
        video=video,
        track_id=[1, 2, 3] * 20,
        label=["van"] * 60,
    )
    expected = {
        "the van that says POLICE": [1],
        "a van with bakery written on the side": [2],
        "vans not marked POLICE": [2, 3],
        "a van marked FLOWERS": [],
    }
    assert answers(tracks, list(expected)) == expected
    statuses = [each["status"] for each in readings(tmp_path / "scores.parquet").values()]
    assert statuses[2:] == ["unsure", "unsure"]
    describe(tracks, tmp_path / "described.parquet")
    (hits,) = search(tmp_path, None, SearchSettings(("the van that says POLICE",))).values()
    assert [row["track"] for row in hits.rows] == [1]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            ["no", "left", "or", "then", "thief", "after", "red", "says", "with", "bus"]
        ),
        min_size=2,
        max_size=5,
    ).map(" ".join)
)
def test_the_grammar_reads_nothing_within_quotes(text):
    (van,) = read([f'the white van that says "{text}", on the left'])[0].subjects
    written = tree.Setting(f"with the words {text}")
    assert {*van.conditions} == {tree.Colour("white"), written, tree.Place("left")}
