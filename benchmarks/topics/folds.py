"""What was chosen by cross-validation over training videos."""

from benchmarks.bench import OUTPUT, Bench, Figures
from benchmarks.refer_kitti import V1

ON_REQUEST = True


def ikun(bench: Bench) -> Figures:
    folder = bench.work / "folds"
    return bench.script("ikun_folds", bench.find(V1), folder, OUTPUT, OMP_NUM_THREADS="1")


ROWS = {"ikun": ikun}
