from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from schemas.facts import Facts
from schemas.provenance import Source
from stages.common.boxes import box_columns
from stages.describe.tables import describe_boxes
from stages.refer.attributes.geometry import in_the_picture
from stages.refer.ikun import kum
from stages.refer.ikun.sizes import RECIPES
from stages.refer.ikun.views import PLACE_COLUMNS, nearest_rows
from stages.refer.stretchwise import DescribedBoxes
from stages.train.referrer.examples import _inherited
from stages.train.referrer.validation import best_line

SHAPES = [[5, 8], [13, 8], [7, 6]]


def tracks_of(frames, ids, boxes=None, size=(1000, 400)):
    boxes = np.tile([0.0, 0, 9, 9], (len(ids), 1)) if boxes is None else np.array(boxes, float)
    columns = {"frame": frames, "track_id": ids, "label": ["car"] * len(ids)}
    table = pa.table(columns | box_columns(boxes)).sort_by("frame")
    table = table.append_column("score", pa.repeat(1.0, len(table)))
    source = Source("s", width=size[0], height=size[1], fps=10.0)
    with TemporaryDirectory() as folder:
        return DescribedBoxes(describe_boxes(source, Facts(), [table].copy, Path(folder)), table)


@pytest.mark.parametrize("design", kum.MODULES)
def test_only_the_baseline_sees_the_same_for_every_sentence(design):
    torch.manual_seed(0)
    local, scene, text = (torch.randn(3, tokens, 16) for tokens, _ in SHAPES)
    unified = kum.MODULES[design](16)(local, scene, text, torch.zeros(3, 7, dtype=torch.bool))
    assert torch.allclose(unified[0], unified[-1]) == (design == "baseline")


@pytest.mark.parametrize("design", kum.MODULES)
def test_a_cosine_depends_on_its_own_window_and_words_alone(design):
    torch.manual_seed(0)
    network = kum.IKUN(design, SHAPES, RECIPES["cpu"]).eval()
    local, scene, text = torch.randn(4, 2, 5, 8), torch.randn(4, 2, 13, 8), torch.randn(3, 7, 6)
    text[1, 4:] = 0
    places = torch.randn(4, 2, PLACE_COLUMNS)
    cosines = network(local, scene, places, text)
    assert cosines.shape == (4, 3)
    assert cosines.abs().max() <= 1
    alone = network(local[2:3], scene[2:3], places[2:3], text[1:2, :4])
    assert alone.item() == pytest.approx(cosines[2, 1].item(), abs=1e-5)


def test_focal_loss_is_the_papers():
    right = torch.tensor(1.0).sigmoid().item()
    expected = -((1 - right) ** 2 * np.log(right) + right**2 * np.log(1 - right)) / 2
    assert kum.focal_loss(torch.ones(2), torch.tensor([1.0, 0])).item() == pytest.approx(expected)


def test_a_window_with_no_image_borrows_from_its_own_track():
    tracks = tracks_of([*range(20), 0, 1], [1] * 20 + [2] * 2)
    usable = np.flatnonzero((tracks.track_ids == 1) & np.isin(tracks.frames, [5, 6, 18]))
    rows = nearest_rows(tracks, usable)
    assert tracks.frames[rows[:5]].tolist() == [5, 5, 5, 18, 18]
    assert rows[5] == -1
    assert (nearest_rows(tracks, usable[:0]) == -1).all()


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_mirrored_geometry_is_that_of_the_mirrored_video_at_any_size(seed, count):
    rng = np.random.default_rng(seed)
    frames, ids = np.divmod(rng.choice(120, count, replace=False), 3)
    corner = rng.uniform(20, 300, (count, 2)) * [3, 1]
    boxes = np.hstack([corner, corner + rng.uniform(0, 60, (count, 2))])
    mirrored = in_the_picture(tracks_of(frames, ids, boxes), mirrored=True)
    flipped = 2 * (boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1000, 0, 1000, 0])
    assert np.isfinite(mirrored).all()
    assert mirrored == pytest.approx(
        in_the_picture(tracks_of(frames, ids, flipped, (2000, 800))), abs=1e-3
    )


def test_a_true_box_gives_its_answers_to_one_box_only():
    truth = tracks_of([0], [1], [[0, 0, 10, 10]])
    boxes = [[1, 0, 11, 10], [0, 0, 10, 10], [50, 50, 60, 60], [0, 0, 10, 10]]
    answers = _inherited(np.array([[True, False]]), truth, tracks_of([0, 0, 0, 1], range(4), boxes))
    assert answers.tolist() == [[False, False], [True, False], [False, False], [False, False]]


def test_the_fitted_line_undoes_a_bias_that_grows_with_frequency():
    rng, shares = np.random.default_rng(0), np.linspace(0, 0.1, 9)
    fair = rng.uniform(-1, 1, (2000, 9))
    example = SimpleNamespace(
        targets=fair > 0, totals=(fair > 0).sum(0), sizes=np.ones(2000), is_truth=False
    )
    line, _ = best_line([example], [fair - 6 * shares + 0.2], shares)
    assert line["a"] == pytest.approx(6, abs=0.7)
    assert line["b"] == pytest.approx(-0.2, abs=0.05)
    assert best_line([example], [fair], shares) == ({"a": 0, "b": 0}, 100)


def test_a_line_fitted_on_true_tracks_allows_for_a_trackers_false_ones():
    rng, shares = np.random.default_rng(0), np.full(9, 0.1)
    logits = rng.uniform(-1, 1, (4000, 9))
    targets = rng.uniform(-1, 1, logits.shape) < logits
    known = {"targets": targets, "totals": targets.sum(0), "sizes": np.ones(4000)}
    lines = [best_line([SimpleNamespace(**known, is_truth=t)], [logits], shares)[0] for t in (0, 1)]
    tracked, true = (0.1 * line["a"] + line["b"] for line in lines)
    # The best threshold on the chance is J (1 + strays) / (1 + J), for the best overlap J.
    assert (tracked, true) == pytest.approx((0.24, 0.16), abs=0.06)
    assert true < tracked
