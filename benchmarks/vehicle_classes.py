"""Survey classes of KITTI's vehicles: python -m benchmarks.vehicle_classes KITTI WORK OUTPUT.json.

The true tracks are all labelled `car`, so only their pictures tell a van or a lorry from one. Boxes
count if they are 32 pixels high and mostly in view. Of the cars, every fourth is taken.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.job import Job
from stages.common.boxes import box_columns
from stages.describe import DescribeSettings, describe
from stages.description.description import DESCRIBED
from stages.media import open_video

TRUE = {"Car": "car", "Van": "van", "Truck": "lorry"}


def described(kitti: Path, work: Path, number: int) -> tuple[Artifact, dict[int, str]]:
    video = open_video(kitti / f"image_02/{number:04}", fps=10, first_frame=0)
    rows = np.loadtxt(kitti / f"label_02/{number:04}.txt", str)
    frames, ids, boxes = (
        rows[:, 0].astype(int),
        rows[:, 1].astype(int) + 1,
        rows[:, 6:10].astype(float),
    )
    kept = np.isin(frames, video.numbers) & np.isin(rows[:, 2], [*TRUE]) & (rows[:, 4] < "2")
    kept &= (boxes[:, 3] - boxes[:, 1] >= 32) & ((rows[:, 2] != "Car") | (ids % 4 == 0))
    columns = {"frame": frames, "time": frames / 10, **box_columns(boxes), "track_id": ids}
    table = pa.table(columns | {"score": np.ones(len(rows)), "label": ["car"] * len(rows)})
    path = work / f"{number:04}/tracks.parquet"
    job = Job("import", 1, "tracks", path, DescribeSettings(), source=video.source)
    describe(job.write(table.filter(kept)), path.with_name(DESCRIBED))
    return Artifact.open(path), dict(
        zip(ids[kept].tolist(), map(TRUE.get, rows[kept, 2]), strict=True)
    )


def measure(kitti: Path, work: Path) -> dict[str, dict[str, dict[str, int]]]:
    """For the even-numbered videos and for the odd: how many of each true class got each class."""
    from stages.count.classes import Classifier

    found = {half: {name: Counter[str]() for name in TRUE.values()} for half in ("even", "odd")}
    for number in range(21):
        tracks, truth = described(kitti, work, number)
        classifier = Classifier()
        for track_id, name in truth.items():
            given = classifier.class_of("car", [(tracks, track_id)])
            found["odd" if number % 2 else "even"][name].update([given, "all"])
    return found


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(json.dumps(measure(*map(Path, sys.argv[1:3]))))
