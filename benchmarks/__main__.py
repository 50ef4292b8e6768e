"""Measure rows of the manual's tables, and write their figures there.

DATA names the folder of datasets, and WORK the folder for work files: see docs/benchmarks.md.
"""

import os
import sys
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.bench import ROOT, Bench
from benchmarks.runner import Outcome, all_rows, choose, run
from schemas.errors import UsageError

MANUAL = ROOT / "docs"


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help="as in: known tracking/offline 'ego/*-desk'")
    parser.add_argument("--list", action="store_true", help="name the rows, and stop")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only print the commands")
    parser.add_argument(
        "-j", "--jobs", type=int, nargs="?", default=1, const=os.cpu_count(), help="rows at once"
    )
    options = parser.parse_args(arguments)
    if options.list:
        print(*all_rows(), sep="\n")
        return 0
    try:
        rows = choose(all_rows(), options.rows)
    except UsageError as error:
        parser.error(str(error))
    given = os.environ.get("DATA") or os.environ.get("RMOT_DATA")
    if not given or not (data := Path(given).expanduser()).is_dir():
        parser.error("DATA is not a folder. Run `make reproduce DATA=DIR`.")
    work = Path(os.environ.get("WORK") or ROOT / "build/reproduce").expanduser()

    def one(name: str) -> Outcome:
        outcome = run(rows[name], Bench(name, data, work, options.dry_run), MANUAL)
        print(f"{name}: {outcome.message}", flush=True)
        return outcome

    alone = options.dry_run or any(row.on_request for row in rows.values())
    with ThreadPoolExecutor(1 if alone else max(options.jobs, 1)) as pool:
        outcomes = dict(zip(rows, pool.map(one, rows), strict=True))
    if failed := [name for name, outcome in outcomes.items() if outcome.failed]:
        print("Not done:", *failed, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
