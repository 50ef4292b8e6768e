"""Trained referrers on Refer-KITTI's test videos: the shipped one, and the iKUN paper's tables."""

from tempfile import TemporaryDirectory

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.refer_kitti import TEST_VIDEOS, V1, images, import_neuralsort, referring_rows


def ikun(bench: Bench) -> Figures:
    """iKUN's detections were never released: its tracks, less their ids, stand in for them."""
    truth = bench.find(V1)
    with TemporaryDirectory() as folder:  # With no features or weights, so that the times are real.
        for video in TEST_VIDEOS[V1]:
            for kind in ("tracks", "detections"):
                options = ("--as", kind, "--video", images(bench, video))
                import_neuralsort(bench, video, *options, to=f"{folder}/{video}/{kind}.parquet")
        return bench.script("ikun", truth, folder, OUTPUT, OMP_NUM_THREADS="1")


ROWS = referring_rows("--model", "kitti") | {"ikun": ikun}
