"""A yard through which a red square passes, and a `watch` that need not wait for files."""

import json
from pathlib import Path

import pytest

from stages.watch import folder
from tests.samples import write_video
from tests.squares import ground, with_square

SENTENCE = "anything moving"


def film(path, xs, **options):
    """Ten frames a second, with a key frame each second. The square is at each x that is given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    images = [ground() if x is None else with_square(ground(), x, 100, 48) for x in xs]
    settings = {"preset": "veryfast", "g": "10", "sc_threshold": "0", "bf": "0", "threads": "1"}
    return write_video(path, images, options=settings | options)


def alerts(runs="runs"):
    return [json.loads(line) for line in Path(runs, "alerts.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def prompt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folder, "SETTLE", 0.0)
    monkeypatch.setattr(folder, "_POLL", 0.02)
