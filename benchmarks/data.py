"""Where the datasets are: under DATA, unless an environment variable moves one."""

import os
from pathlib import Path

KITTI = "refer-kitti/KITTI/training"
MARKET = "market1501"
MOVED_BY = {
    KITTI: "KITTI",  # It is inside the next, so it comes first.
    "refer-kitti": "REFER_KITTI",
    "refer-kitti-v2": "REFER_KITTI_V2",
    "mot17": "MOT17",
    "dancetrack": "DANCETRACK",
    MARKET: "MARKET1501",
    "results/neuralsort": "NEURALSORT",
}
"""Folders of DATA, and the variable that moves each."""


def locate(data: Path, name: str) -> Path:
    """The file or folder that is `data / name` in the usual layout."""
    for folder, variable in MOVED_BY.items():
        if Path(name).is_relative_to(folder) and (moved := os.environ.get(variable)):
            return Path(moved).expanduser() / Path(name).relative_to(folder)
    return data / name
