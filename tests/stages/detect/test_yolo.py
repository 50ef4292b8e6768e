"""Ultralytics' true architectures, with random weights."""

import os
import subprocess
import sys
from fractions import Fraction
from importlib.util import find_spec
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image, UnidentifiedImageError

from schemas.errors import RmotError, UsageError
from stages.models.detectors import choose_detector, yolo
from tests.samples import write_video

pytestmark = pytest.mark.skipif(not find_spec("ultralytics"), reason="needs the yolo extra")

IMAGE = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RMOT_CACHE", str(tmp_path_factory.mktemp("cache")))


def checkpoint(path, architecture, config):
    import torch

    torch.manual_seed(0)
    model = getattr(yolo._ultralytics().nn.tasks, architecture)(config, verbose=False)
    for layer in model.modules():  # Else the signal dies out, and the picture has no effect.
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.data *= 2.3
    task = "segment" if "-seg" in config else "detect"
    torch.save({"model": model, "train_args": {"imgsz": 64, "task": task}}, path)
    return str(path)


def load(model, *classes):
    detector = yolo.Yolo(model, classes)
    assert detector.names
    return detector


def test_boxes_are_ultralytics_own_for_the_same_picture(tmp_path):
    from PIL import Image

    path = checkpoint(tmp_path / "best.pt", "DetectionModel", "yolo11n.yaml")
    model = yolo._ultralytics().YOLO(path)
    options = {"conf": 0, "agnostic_nms": True, "quantize": 16 if yolo.device() == "cuda" else None}
    (theirs,) = model.predict(Image.fromarray(IMAGE), verbose=False, **options)
    detector = load(str((tmp_path / "best.pt").rename(tmp_path / "o'brien's.pt")))
    (found,), (swapped,) = detector.detect([IMAGE], 0), detector.detect([IMAGE[..., ::-1]], 0)
    assert (detector.image_size((640, 480)), len(detector.names)) == ((64, 48), 80)
    assert found.boxes == pytest.approx(theirs.boxes.xyxy.cpu().numpy(), abs=1e-3)
    assert found.scores == pytest.approx(theirs.boxes.conf.cpu().numpy(), rel=1e-5)
    assert len(found.boxes) and not np.array_equal(found.scores, swapped.scores)


@pytest.mark.parametrize(
    ("architecture", "config"),
    [("WorldModel", "yolov8n-worldv2.yaml"), ("YOLOESegModel", "yoloe-11n-seg.yaml")],
)
def test_classes_are_the_prompt(tmp_path, monkeypatch, architecture, config):
    import torch

    path, asked = checkpoint(tmp_path / "open.pt", architecture, config), []
    monkeypatch.setitem(sys.modules, "clip", None)
    with pytest.raises(RmotError, match="pip install"):
        load(path, "mug")
    encoder = SimpleNamespace(
        tokenize=lambda texts: asked.extend(texts) or torch.arange(len(texts)),
        encode_text=lambda tokens: torch.eye(512)[tokens],
    )
    module = SimpleNamespace(build_text_model=lambda *_, **__: encoder)
    monkeypatch.setitem(sys.modules, "ultralytics.nn.text_model", module)
    detector = load(path, "mug", "potted plant")
    assert detector.open_vocabulary and list(detector.names) == asked == ["mug", "potted plant"]
    (found,) = detector.detect([IMAGE], 0)
    assert len(found.boxes) and set(found.classes) <= {0, 1}
    if architecture != "WorldModel":
        with pytest.raises(UsageError, match="--classes"):
            load(path)


def test_a_checkpoint_with_other_objects_in_it_is_refused(tmp_path):
    import torch

    path = checkpoint(tmp_path / "best.pt", "DetectionModel", "yolo11n.yaml")
    torch.save(torch.load(path, weights_only=False) | {"note": Fraction(1, 2)}, path)
    with pytest.raises(RmotError, match="without running code"):
        load(path)


def test_a_released_name_is_downloaded_once_and_no_other(monkeypatch):
    urls = []

    def download(url, path, **_):
        urls.append(url)
        checkpoint(path, "DetectionModel", "yolo11n.yaml")

    monkeypatch.setattr("torch.hub.download_url_to_file", download)
    assert choose_detector("yolo11n").revision == choose_detector("yolo11n.pt").revision
    with pytest.raises(RmotError, match="neither a file"):
        choose_detector("runs/best.pt")
    assert urls == [f"{yolo.RELEASE}/yolo11n.pt"]


def test_a_run_sends_nothing_installs_nothing_and_leaves_the_users_settings(tmp_path):
    path = checkpoint(tmp_path / "best.pt", "DetectionModel", "yolo11n.yaml")
    video, home = write_video(tmp_path / "clip.mp4", [IMAGE]), tmp_path / "home"
    script = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") or (
        event == "subprocess.Popen" and "install" in str(arguments[1])
    ):
        os._exit(9)
sys.addaudithook(refuse)
from rmot_cli.main import main
main()
"""
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if "YOLO" not in name}
    environment |= {"HOME": str(home), "XDG_CONFIG_HOME": str(home), "CUDA_VISIBLE_DEVICES": ""}
    options = ["--model", path, "--threshold", "0", "-o", tmp_path / "d.parquet"]
    command = [sys.executable, "-c", script, "detect", video, *options]
    assert subprocess.check_output(command, env=environment, cwd=home) == b""
    assert len(pq.read_table(tmp_path / "d.parquet")) and not list(home.iterdir())


def test_a_file_that_is_no_picture_is_still_called_so():
    yolo._ultralytics()
    with pytest.raises(UnidentifiedImageError):
        Image.open(BytesIO(b"text"))
