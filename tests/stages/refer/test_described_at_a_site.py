"""A place picks among a description's matches, and makes no new one."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks import exact
from stages.language import read
from stages.site import Site, Zone
from tests.samples import write_boxes, write_video

PAINTS = "red", "orangered", "gainsboro", "navy"
SITE = Site(
    zones=tuple(
        Zone(f"bay {n + 1}", ((x, 0), (x + 240, 0), (x + 240, 240), (x, 240)))
        for n, x in enumerate(range(0, 960, 240))
    )
)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bays")
    draw = ImageDraw.Draw(image := Image.new("RGB", (960, 240), "grey"))
    boxes = [(20 + 240 * n, 60, 220 + 240 * n, 190) for n in range(len(PAINTS))]
    for paint, (left, top, right, bottom) in zip(PAINTS, boxes, strict=True):
        draw.rounded_rectangle((left, top, right, bottom - 20), 15, paint)
        for x in left + 40, right - 40:
            draw.circle((x, bottom - 20), 20, "black")
    tracks = write_boxes(
        folder / "tracks.parquet",
        "tracks",
        np.arange(60).repeat(4),
        boxes * 60,
        video=write_video(folder / "vans.mp4", [np.asarray(image)] * 60),
        track_id=[1, 2, 3, 4] * 60,
        label=["van"] * 240,
    )
    asked = exact.inquiry(tracks, SITE)
    return lambda sentence: exact.answer(asked, *read([sentence], SITE))[0]


@pytest.mark.parametrize("described", ["the red van", "a blue van", "white vans", "a dark van"])
def test_the_places_share_out_the_matches(ask, described):
    anywhere = ask(described)
    assert 0 < len(anywhere) < len(PAINTS)
    for track in range(1, len(PAINTS) + 1):
        assert ask(f"{described} in bay {track}") == anywhere & {track}


def test_a_side_makes_no_match_of_a_van_that_lacks_the_looks(ask):
    assert ask("a blue van on the right") == {4}
    assert ask("a blue van on the left") == ask("the red van on the right") == set()


def test_a_rank_is_among_those_in_the_place(ask):
    assert ask("the leftmost van in bay 3") == {3}
