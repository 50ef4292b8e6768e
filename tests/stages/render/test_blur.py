"""The footage is a fine chequer, so whatever is blurred is flat."""

import av
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.job import Job
from stages.render import RenderSettings, clip_path, render, thumbnail_path, thumbnails
from stages.render.blur import Blur
from tests.samples import NoSettings, write_boxes, write_video

MATCH, OTHER = [30, 90, 70, 190], [130, 90, 170, 190]
WEAK, CAR = [230, 20, 250, 70], [300, 90, 380, 190]
FRAMES = 90


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    chequer = (np.indices((240, 400)) // 4).sum(0) % 2 * 200 + 20
    images = np.broadcast_to(chequer[None, ..., None], (FRAMES, 240, 400, 3)).astype(np.uint8)
    return write_video(tmp_path_factory.mktemp("blur") / "a.mp4", images, options={"qp": "0"})


def chain(folder, video, objects, matched=(1,), **facts):
    """Detections, tracks and scores of {track or None: (label, {frame: box})}."""
    rows = [(i, name, f, box) for i, (name, own) in objects.items() for f, box in own.items()]
    ids, labels, frames, boxes = map(list, zip(*rows, strict=True))
    path = write_boxes(
        folder / "detections.parquet", "detections", frames, boxes, video=video, facts=facts,
        label=labels, owner=pa.array(ids, pa.int64()),
    )  # fmt: skip
    table = Artifact.open(path).read().rename_columns({"owner": "track_id"}).drop_null()
    job = Job(
        "track", 1, "tracks", folder / "tracks.parquet", NoSettings(), parent=Artifact.open(path)
    )
    tracks = Artifact.open(job.write(table))
    table = table.filter(np.isin(table["track_id"], matched))
    for name, value in {"query": "him", "relevance": 0.9, "match": True}.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    job = Job("refer", 1, "scores", folder / "scores.parquet", NoSettings(), parent=tracks)
    return job.write(table, facts={"queries": ["him"]})


@pytest.fixture
def street(tmp_path, video):
    always = range(FRAMES)
    objects = {
        1: ("person", dict.fromkeys(always, MATCH)),
        2: ("woman", dict.fromkeys(always, OTHER)),
        3: ("car", dict.fromkeys(always, CAR)),
        None: ("person", {40: WEAK}),
    }
    return chain(tmp_path, video, objects)


def is_sharp(image, box):
    x1, y1, x2, y2 = np.add(box, [6, 6, -6, -6])
    return bool(image[y1:y2, x1:x2, 1].std() > 50)


def frames_of(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.mark.parametrize("clips", [False, True])
@pytest.mark.parametrize("whom", ["others", "people"])
def test_people_are_hidden_and_the_rest_stays_sharp(street, tmp_path, whom, clips):
    output = tmp_path / ("clips" if clips else "out.mp4")
    render(street, output, RenderSettings(clips=clips))
    render(street, output, RenderSettings(clips=clips, blur=whom))
    images = frames_of(clip_path(output, "him", 1) if clips else output)
    assert {is_sharp(image, MATCH) for image in images} == {whom == "others"}
    assert not any(is_sharp(image, OTHER) for image in images)
    assert all(is_sharp(image, CAR) for image in images)
    assert [n for n, i in enumerate(images) if not is_sharp(i, WEAK)] == list(range(30, 51))


def test_sheets_and_thumbnails_hide_too(street, tmp_path):
    def detail(path):
        return (abs(np.diff(np.asarray(Image.open(path).convert("L"), int))) > 30).sum()

    sheets, pictures = [], []
    for whom in (None, "others", "people"):
        sheets.append(detail(render(street, tmp_path / "a.png", RenderSettings(blur=whom))))
        picture = Image.open(thumbnail_path(thumbnails(street, tmp_path, blur=whom), "him", 1))
        pictures.append(is_sharp(np.asarray(picture), [135, 25, 185, 155]))
    assert sheets[0] > sheets[1] > 1.3 * sheets[2]
    assert pictures == [True, True, False]


def hidden(scores, frame, shown=()):
    blur = Blur(Artifact.open(scores), "others")
    return blur.mask((400, 240), frame, shown, np.array([0, 0, 400, 240]))[0]


def test_gaps_and_ends_are_padded(tmp_path, video):
    walker = {f: [4 * f, 90, 4 * f + 40, 190] for f in (*range(10, 30), *range(50, 60))}
    sitter = dict.fromkeys(range(20), WEAK)
    scores = chain(tmp_path, video, {1: ("person", walker), 2: ("object", sitter)})
    for frame in (3, 40, 68):
        assert hidden(scores, frame)[90:190, 4 * frame : 4 * frame + 40].all()
    assert hidden(scores, 68)[20:70, 230:250].all(), "one who stood still is hidden for longer"
    assert not hidden(scores, 85).any()


def test_a_bystander_inside_a_matchs_box_is_still_hidden(tmp_path, video):
    match, front, behind = [100, 40, 200, 200], [90, 120, 130, 230], [170, 45, 195, 110]
    objects = {i: ("person", {5: box}) for i, box in enumerate([match, front, behind], 1)}
    mask = hidden(chain(tmp_path, video, objects), 5, [1])
    assert mask[120:230, 90:130].all() and mask[45:70, 170:195].all()
    assert not mask[40:110, 100:165].any()


def test_it_refuses_what_it_cannot_hide(street, tmp_path, video, rmot):
    said = rmot("render", tmp_path / "tracks.parquet", "--blur", "others", "-o", "a.mp4", code=2)
    assert "Give --blur people" in said.err
    assert "3D" in rmot("render", street, "--blur", "people", "-o", "a.html", code=2).err
    (tmp_path / "detections.parquet").unlink()
    with pytest.raises(RmotError, match=r"needs .*detections"):
        render(street, tmp_path / "a.mp4", RenderSettings(blur="people"))
    mugs = chain(tmp_path, video, {1: ("mug", {0: MATCH})}, vocabulary=["mug"])
    with pytest.raises(RmotError, match="did not look for people"):
        render(mugs, tmp_path / "a.mp4", RenderSettings(blur="people"))
    assert not (tmp_path / "a.mp4").exists()
