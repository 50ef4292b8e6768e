"""Trained referrers on Refer-KITTI's test videos: the shipped one, and the iKUN paper's tables."""

from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.refer_kitti import (
    TEST_VIDEOS,
    V1,
    V2,
    images,
    import_neuralsort,
    referred,
    referring_rows,
    refitted,
)


def ikun(bench: Bench) -> Figures:
    """iKUN's detections were never released: its tracks, less their ids, stand in for them."""
    truth = bench.find(V1)
    with TemporaryDirectory() as folder:  # With no features or weights, so that the times are real.
        for video in TEST_VIDEOS[V1]:
            for kind in ("tracks", "detections"):
                options = ("--as", kind, "--video", images(bench, video))
                import_neuralsort(bench, video, *options, to=f"{folder}/{video}/{kind}.parquet")
        return bench.script("ikun", truth, folder, OUTPUT, OMP_NUM_THREADS="1")


_SHIPPED = ("--model", "kitti")
ROWS = referring_rows(*_SHIPPED) | {
    "v1-refitted": partial(referred, V1, refitted, _SHIPPED),
    "v2-refitted": partial(referred, V2, refitted, _SHIPPED),
    "ikun": ikun,
}
