"""Published outputs whose TrackEval scores are known."""

from functools import partial

from benchmarks.bench import Bench, Figures
from benchmarks.data import KITTI
from benchmarks.refer_kitti import KITTI_TEST, TEST_VIDEOS, V1, import_neuralsort

TRANSRMOT = "results/transrmot"
MOT17_VIDEOS = [f"MOT17-{number:02}-SDP" for number in (2, 4, 5, 9, 10, 13)]


def neuralsort(bench: Bench) -> Figures:
    truth, options = bench.find(V1), ("--as", "tracks", "--fps", 10)
    tracks = [
        import_neuralsort(bench, video, *options, to=f"{bench.row}/{video}.parquet")
        for video in TEST_VIDEOS[V1]
    ]
    return bench.evaluate(tracks, truth)


def transrmot(first_frame: int, dataset: str, bench: Bench) -> Figures:
    truth, results = bench.find(dataset), bench.find(TRANSRMOT)
    options = ("--format", "refer-kitti", "--as", "scores", "--first-frame", first_frame)
    scores = bench.rmot("import", results, *options, to=f"{bench.row}/scores.parquet")
    return bench.evaluate([scores], truth)


def published(folder: str, layout: str, videos: list[str], dataset: str, bench: Bench) -> Figures:
    truth, files = bench.find(dataset), [bench.find(f"{folder}/{video}.txt") for video in videos]
    options = ("--format", layout, "--as", "tracks", "--sequence")
    tracks = [
        bench.rmot("import", file, *options, file.stem, to=f"{bench.row}/{file.stem}.parquet")
        for file in files
    ]
    return bench.evaluate(tracks, truth)


ROWS = {
    "neuralsort": neuralsort,
    "transrmot-1": partial(transrmot, 1, V1),
    "transrmot-0": partial(transrmot, 0, V1),
    "transrmot-own-truth": partial(transrmot, 1, TRANSRMOT),
    "mpntrack": partial(published, "results/mpntrack-mot17", "mot", MOT17_VIDEOS, "mot17/train"),
    "permatrack": partial(
        published, "boxes/kitti-permatrack", "kitti", list(KITTI_TEST), f"{KITTI}/label_02"
    ),
}
