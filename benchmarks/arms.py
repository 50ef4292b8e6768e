"""Turning counts with narrow zones: python -m benchmarks.arms OUTPUT.json [TRACKS].

With TRACKS, of the working clip `junction`, whose 13 movements are model-labelled. Else of the
simulated crossroads, where each zone is the last 4 m of its arm, and each track lacks up to a
quarter of its path at either end. A fifth of the cars are also lost for 2 s, and get a new id.
"""

import json
import sys
from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import junction
from stages.count import Counts, CountSettings
from stages.count.survey import Survey
from stages.site import Site, Zone

Routes = Counter[tuple[str, str]]
REAL_ZONES = {
    "west": ((0, 60), (25, 60), (25, 115), (0, 115)),
    "south": ((0, 190), (40, 190), (150, 470), (0, 470)),
    "east": ((615, 170), (640, 170), (640, 340), (615, 340)),
    "north": ((430, 0), (640, 0), (640, 30), (430, 30)),
}
REAL_ROUTES = {
    ("west", "south"): 4, ("west", "east"): 1,
    ("east", "west"): 2, ("east", "south"): 2, ("east", "north"): 4,
}  # fmt: skip


def score(tracks: Path, zones: dict, true: Routes) -> dict[str, int]:
    site = Site(zones=tuple(Zone(*entry) for entry in zones.items()))
    survey = Survey(Counts(tracks, CountSettings(site=site)).cameras[0], None, False, False)
    found = Counter(each.series[1:] for each in survey.counted if each.series.event == "movement")
    return {
        "true": true.total(),
        "seen": found.total() - survey.inferred,
        "right": (found & true).total(),
        "wrong": (found - true).total(),
        "none": sum(each.series.event == "no movement" for each in survey.counted),
    }


def simulated(folder: Path, cars: int, seed: int) -> dict[str, int]:
    random, routes = np.random.default_rng(seed), list(permutations(junction.ARMS, 2))
    movers, true = [], Routes()
    for number in range(cars):
        origin, goal = routes[random.integers(len(routes))]
        car, true[origin, goal] = (
            junction.car(3 * number, (origin, goal), 25),
            true[origin, goal] + 1,
        )
        first, stop = (len(car.places) * (random.uniform(0, 0.25, 2) + [0, 0.75])).astype(int)  # noqa: RUF005
        pieces = [(first, stop)]
        if random.random() < 0.2 and stop - first > 80:
            lost = random.integers(first + 10, stop - 60)
            pieces = [(first, lost), (lost + 50, stop)]
        for a, b in pieces:
            movers.append(replace(car, start=car.start + a / junction.FPS, places=car.places[a:b]))
    corners = np.array([16 - 5j, 20 - 5j, 20 + 5j, 16 + 5j])
    zones = {
        name: tuple(map(tuple, junction.project(corners * way).tolist()))
        for name, way in junction.ARMS.items()
    }
    return score(junction.write_tracks(folder / "tracks.parquet", movers, seed), zones, true)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if len(sys.argv) > 2:
            figures = score(Path(sys.argv[2]), REAL_ZONES, Routes(REAL_ROUTES))
        else:
            figures = simulated(Path(scratch), 300, seed=1)
    Path(sys.argv[1]).write_text(json.dumps(figures))
