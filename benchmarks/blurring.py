"""How well `--blur people` hides: python -m benchmarks.blurring OUTPUT.json (TRACKS TRUTH)...

TRUTH is MOT17's gt.txt, or a working clip's labels. A true box is hidden if nine tenths of its part
in the frame are blurred. Of MOT17, people count if a tenth or more of them is in view.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from schemas.artifact import Artifact
from stages.common.boxes import Array, groups
from stages.render.blur import Blur

MOT_PEOPLE = 1, 2, 7
"""A pedestrian, a person on a vehicle, and a person who stands or sits still."""
CLIPS = "busdoor hoops laliga leftbag mugging office overhead porch site tailgate till".split()  # noqa: SIM905
"""The working clips that are of people. All that their labels name is a person, but THINGS."""
THINGS = {"seat", "ball", "bag", "manhole", "laptop", "monitor", "big_pot", "small_pot", "car"}
THINGS |= {"mat", "duct", "tarp", "keypad", "cup"}
VISIBLE, HIDDEN, HEAD = 0.1, 0.9, 1 / 6
"""Shares of a true box: in view, blurred, and of its height."""


def people(truth: Path) -> Iterator[tuple[int, Array]]:
    if truth.suffix == ".json":
        for frame, boxes in json.loads(truth.read_bytes())["frames"].items():
            yield int(frame), np.reshape([boxes[name] for name in boxes.keys() - THINGS], (-1, 4))
        return
    rows = np.loadtxt(truth, delimiter=",")
    rows = rows[np.isin(rows[:, 7], MOT_PEOPLE) & (rows[:, 8] >= VISIBLE)]
    for frame, own in groups(rows[:, 0].astype(int) - 1).items():
        yield frame, np.hstack([rows[own, 2:4], rows[own, 2:4] + rows[own, 4:6]])


def measure(*paths: Path) -> dict[str, float]:
    bodies, heads, sharp = [], [], []
    for tracks, truth in zip(paths[::2], paths[1::2], strict=True):
        blur, source = Blur(artifact := Artifact.open(tracks), "people"), artifact.source
        size = source.width, source.height
        for frame, boxes in people(truth):
            mask = blur.mask(size, frame, (), np.array([0, 0, *size]))[0]
            rest, chins = np.ones(mask.shape, bool), boxes[:, [1, 3]] @ [1 - HEAD, HEAD]
            for x1, y1, x2, y2, chin in np.column_stack([boxes, chins]).clip(0).astype(int):
                rest[y1:y2, x1:x2] = False
                for shares, part in ((bodies, mask[y1:y2, x1:x2]), (heads, mask[y1:chin, x1:x2])):
                    shares += [part.mean()] if part.size else []
            sharp.append(1 - mask[rest].mean())
    return {
        "boxes": len(bodies),
        "hidden": 100 * float(np.mean(np.greater_equal(bodies, HIDDEN))),
        "heads": 100 * float(np.mean(np.greater_equal(heads, HIDDEN))),
        "sharp": 100 * float(np.mean(sharp)),
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(measure(*map(Path, sys.argv[2:]))))
