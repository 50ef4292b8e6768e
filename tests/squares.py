"""A fixed camera's footage with squares in it, and a detector that finds the red ones."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import stages.detect
from stages.detect.detector import Detector, Found, no_larger
from tests.samples import write_video

RED, BLUE = (250, 40, 40), (20, 30, 230)


class Squares:
    """It is blind to what is under `smallest` pixels, as real detectors are."""

    def __init__(self):
        self.calls, self.pixels, self.fail_at, self.smallest = 0, 0, None, 1

    def find(self, images):
        self.calls += len(images)
        self.pixels += sum(image.size // 3 for image in images)
        if self.calls == self.fail_at:
            raise KeyboardInterrupt
        return [self.one(image) for image in images]

    def one(self, image):
        parts = ndimage.find_objects(ndimage.label(image[..., 0] > image[..., 1] + 50.0)[0])
        boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in parts]).reshape(-1, 4)
        boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).min(1) >= self.smallest]
        return Found(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes), int))


def _installed(monkeypatch, **traits):
    squares = Squares()
    detector = Detector(squares.find, ("car", "person"), no_larger(540, 960), **traits)
    monkeypatch.setattr(stages.detect, "load_detector", lambda _: detector)
    monkeypatch.setattr("stages.detect.key_frames.batch_size", lambda _, on_cpu: on_cpu)
    return squares


@pytest.fixture
def squares(monkeypatch):
    return _installed(monkeypatch)


@pytest.fixture
def keen_squares(monkeypatch):
    """Treated as the default detector is: it is shown parts of frames, and looks closer."""
    return _installed(monkeypatch, boxes_anything=True)


def ground(width=480, height=270, seed=0):
    """Grey-green blotches."""
    coarse = np.random.default_rng(seed).integers(100, 160, (27, 48, 1), np.uint8) + np.uint8(
        [0, 20, 0]
    )
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def with_square(image, x, y, side, colour=RED):
    """It has some texture, for flow to follow."""
    x, y, image = round(x), round(y), image.copy()
    shades = np.random.default_rng(side).uniform(0.7, 1, (4, 4)).astype(np.float32)
    shades = cv2.resize(shades, (side, side), interpolation=cv2.INTER_NEAREST)
    image[y : y + side, x : x + side] = shades[..., None] * colour
    return image


def film(path, images, fps=10):
    return write_video(path, list(images), fps, options={"preset": "ultrafast", "crf": "16"})
