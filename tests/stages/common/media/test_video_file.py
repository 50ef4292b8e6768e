"""Videos as people have them give the frames, numbers and times that a player shows."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from schemas import limits
from schemas.errors import RmotError
from stages.common.media import open_video, video_of
from tests.samples import write_video


def numbered(count, width=96, height=64):
    """Frames that show their number in binary, as eight white or black columns."""
    bits = (np.arange(count)[:, None] >> (np.arange(width) * 8 // width)) & 1
    return np.broadcast_to(bits[:, None, :, None] * 255, (count, height, width, 3)).astype(np.uint8)


def number_on(image):
    columns = ((np.arange(8) + 0.5) * image.shape[1] / 8).astype(int)
    return int((image[image.shape[0] // 2, columns, 1] > 127) @ (1 << np.arange(8)))


def encode(path, images, stamps, prepare=lambda container, stream: None, **options):
    """Write H.264 with timestamps in milliseconds."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=10)
        stream.height, stream.width = images[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        prepare(container, stream)
        for image, stamp in zip(images, stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx265", "yuv420p"),
        ("ten bit.mkv", "libx265", "yuv420p10le"),
        ("a.mp4", "libsvtav1", "yuv420p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.gif", "gif", "rgb8"),
        ("grey.mkv", "ffv1", "gray"),
        ("50% é:%03d.mkv", "libx264", "yuv420p"),
    ],
)
def test_every_format_gives_every_frame_in_order_and_by_seeking(tmp_path, name, codec, pix_fmt):
    options = {"g": "10", "x265-params": "log-level=none"}
    path = write_video(tmp_path / name, numbered(90), 10, codec, pix_fmt, options)
    video = open_video(path)
    frames = list(video.frames())
    assert [(f.number, number_on(f.image)) for f in frames] == [(n, n) for n in range(90)]
    assert [f.time for f in frames] == pytest.approx(np.arange(90) / 10)
    assert video.source.fps == pytest.approx(10)
    assert (video.source.frame_count, video.size) == (90, (96, 64))
    assert [(f.number, number_on(f.image)) for f in video.frames([3, 85])] == [(3, 3), (85, 85)]


@pytest.fixture(scope="module")
def open_groups(tmp_path_factory):
    options = {"x264-params": "keyint=12:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
    path = tmp_path_factory.mktemp("video") / "a.mp4"
    return open_video(write_video(path, numbered(250), options=options))


@given(st.lists(st.integers(-5, 260), max_size=6))
def test_any_choice_of_frames_gives_exactly_those_that_exist(open_groups, wanted):
    found = [(frame.number, number_on(frame.image)) for frame in open_groups.frames(wanted)]
    assert found == [(n, n) for n in sorted(set(wanted)) if 0 <= n < 250]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_and_a_late_start_keep_their_times(tmp_path, name):
    stamps = np.array([0, 100, 150, 700, 750, 800, 1500])
    video = open_video(encode(tmp_path / name, numbered(7), (stamps + 9000).tolist()))
    assert [frame.time for frame in video.frames()] == pytest.approx(stamps / 1000)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phone_video_is_turned_upright(tmp_path, degrees):
    stored = np.ascontiguousarray(np.rot90(numbered(6), -degrees // 90, (1, 2)))
    path = encode(
        tmp_path / "a.mov", stored, range(0, 600, 100), lambda _, s: s.set_display_rotation(degrees)
    )
    video = open_video(path)
    assert video.size == (96, 64)
    assert [number_on(frame.image) for frame in video.frames()] == list(range(6))


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = open_video(encode(tmp_path / "a.mp4", numbered(3), [0, 100, 200], widen))
    assert [frame.image.shape for frame in video.frames()] == [(64, 192, 3)] * 3


@pytest.mark.parametrize(("count", "width", "height"), [(3, 97, 63), (1, 96, 64), (1, 3840, 2160)])
def test_odd_sizes_one_frame_and_4k(tmp_path, count, width, height):
    images, options = numbered(count, width, height), {"preset": "ultrafast"}
    path = write_video(tmp_path / "a.mkv", images, pix_fmt="yuv444p", options=options)
    shapes = [frame.image.shape for frame in open_video(path).frames()]
    assert shapes == [(height, width, 3)] * count


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_cover_picture_is_not_the_video(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        cover = container.add_stream("mjpeg", width=32, height=32, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        film = container.add_stream("libx264", rate=10, width=96, height=64)
        for stream, images in ((cover, numbered(1, 32, 32)), (film, numbered(5))):
            for image in images:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
            container.mux(stream.encode())
    frames = open_video(tmp_path / name).frames()
    assert [number_on(frame.image) for frame in frames] == list(range(5))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_file_gives_what_decodes_and_says_where_it_ends(tmp_path, name, messages):
    noise = np.random.default_rng(0).integers(0, 60, (60, 64, 96, 3), np.uint8)
    images = numbered(60) // 4 * 3 + noise
    if name == "a.mp4":
        path = encode(tmp_path / name, images, range(0, 6000, 100), movflags="faststart")
    else:
        path = write_video(tmp_path / name, images, codec="mpeg4", options={"qmax": "2"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found = [(frame.number, number_on(frame.image)) for frame in open_video(path).frames()]
    assert 5 < len(found) < 55
    assert found[:-3] == [(n, n) for n in range(len(found) - 3)]
    assert f"cut short: it ends at frame {len(found) - 1}" in messages.text


def test_a_whole_file_is_not_called_cut_short(tmp_path, messages):
    open_video(encode(tmp_path / "a.mkv", numbered(20), range(9000, 11000, 100)))
    assert not messages.text


def test_a_single_picture_is_a_video_of_one_frame(tmp_path):
    Image.fromarray(numbered(6)[5]).save(tmp_path / "a%d.jpg")
    assert [number_on(f.image) for f in open_video(tmp_path / "a%d.jpg").frames()] == [5]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"not a video " * 100, "is not a video"),
        ("a.txt", b"FFmpeg can play text.\n" * 500, "is not a video"),
        ("a.mp4", b"ffconcat version 1.0\nfile other.mp4\n", "is not a video"),
    ],
)
def test_what_is_no_video_is_refused(tmp_path, name, content, cause):
    write_video(tmp_path / "other.mp4", numbered(2))
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RmotError, match=cause):
        open_video(tmp_path / name)


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FRAME_PIXELS", 1000)
    with pytest.raises(RmotError, match="96x64, over the limit"):
        open_video(write_video(tmp_path / "a.mp4", numbered(2)))


def test_a_changed_video_is_noticed(tmp_path):
    source = open_video(write_video(tmp_path / "a.mp4", numbered(2))).source
    assert video_of(source).source == source
    write_video(tmp_path / "a.mp4", numbered(3))
    with pytest.raises(RmotError, match="not the video that these boxes were made from"):
        video_of(source)
