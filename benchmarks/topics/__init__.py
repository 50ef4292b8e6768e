"""One module for each topic. Its `ROWS` names functions from a `Bench` to their figures:

    def rrc(bench: Bench) -> Figures:
        truth, file = bench.find(KITTI), bench.find("results/rrc/0005.txt")
        options = ("--format", "kitti", "--as", "tracks")
        return bench.evaluate([bench.rmot("import", file, *options, to="rrc/0005.parquet")], truth)

    ROWS = {"rrc": rrc, "scale": lambda bench: bench.script("scale", bench.data, OUTPUT)}

A table in any page of docs/ then shows the figures by naming TOPIC/ROW: see benchmarks/tables.py.

With `ON_REQUEST = True`, `make reproduce` leaves a topic out. Its rows run one at a time, when they
are named, and fail if an input is absent.
"""
