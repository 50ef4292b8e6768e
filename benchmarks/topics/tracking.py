"""The tracker table, and iKUN's Tables 2, 4 and 6. benchmarks/tracking.py explains the names."""

from functools import partial

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.data import KITTI

INPUTS = (
    *(f"{KITTI}/label_02", "boxes/kitti-rrc", "boxes/kitti-permatrack"),
    *("dancetrack/val", "boxes/dancetrack-yolox", "mot17/val-half", "boxes/mot17-yolox"),
)
PEERS = ("sort", "bytetrack", "ocsort", "botsort", "cbiou", "deepsort")
SWITCHES = (
    *("neural", "exit_decision", "velocity_cost", "interpolation", "looks"),
    *("neural+exit_decision", "neural+exit_decision+velocity_cost"),
)
NAMES = (
    *("offline", "offline+camera", "bytetrack", "bytetrack+neural", "ocsort", "neuralsort"),
    *("deepsort", *(f"deepsort+{switches}" for switches in SWITCHES)),
    *(f"peer-{peer}" for peer in PEERS),
    "speed",
)


def tracker(name: str, bench: Bench) -> Figures:
    for path in INPUTS + ("camera-motion",) * ("camera" in name):
        bench.find(path)
    return bench.script("tracking", bench.data, name, OUTPUT, OMP_NUM_THREADS="1")


ROWS = {name: partial(tracker, name) for name in NAMES}
