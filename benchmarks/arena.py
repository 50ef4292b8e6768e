"""Two simulated mice, from above: python -m benchmarks.arena OUTPUT.json.

In each two-minute trial they run between random places at 5 to 25 cm/s, and rest. A box's edges err
by 2.5% of its side, anew at each key frame. Each track is lost about every 10 s, for up to 1 s,
and comes back with a new id. A bowl of their size stands in a corner.

`swaps` is of harder trials that go through the tracker: larger mice, whose boxes err by 6%, are
missed about every 3 s for up to 2 s.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.artifact import Artifact
from schemas.job import Job
from schemas.provenance import Source
from stages.common.boxes import Array, box_columns, groups
from stages.intervals.site_rules import with_site_rules
from stages.measure import MeasureSettings, measure
from stages.site.reading import parse_site
from stages.track import track

FPS, FRAMES, SIDE, SCALE, BOX = 25.0, 3000, 800, 1600, 90
CENTRE = [[200, 200], [600, 200], [600, 600], [200, 600]]
SITE = {"anchor": "centre", "individuals": 2, "scale": SCALE, "zones": {"centre": CENTRE}}


def wander(random: np.random.Generator) -> Array:
    """(frames, 2) pixels."""
    times, places = [0.0], [random.uniform(BOX, SIDE - BOX, 2)]
    while times[-1] < FRAMES / FPS:
        places.append(random.uniform(BOX, SIDE - BOX, 2))
        metres = np.hypot(*(places[-1] - places[-2])) / SCALE
        times.append(times[-1] + metres / random.uniform(0.05, 0.25))
        if random.random() < 0.4:
            times.append(times[-1] + random.uniform(3, 8))
            places.append(places[-1])
    return np.column_stack(
        [np.interp(np.arange(FRAMES) / FPS, times, v) for v in zip(*places, strict=True)]
    )


def write_boxes(
    path: Path, paths: list[Array], random: np.random.Generator, *, hard: bool = False
) -> Path:
    """Tracks, or for a hard trial detections."""
    tables, frames, keys = [], np.arange(FRAMES), np.arange(0, FRAMES + 10, 10)
    side, error, every, longest = (130, 0.06, 3, 2) if hard else (BOX, 0.025, 10, 1)
    for number, places in enumerate([*paths, np.full((FRAMES, 2), 50.0)]):
        errors = [np.interp(frames, keys, random.normal(size=len(keys))) for _ in range(4)]
        boxes = np.tile(places, 2) + side * (
            np.array([-1, -1, 1, 1]) / 2 + error * np.transpose(errors)
        )
        breaks, seen = random.random(FRAMES) < (number < 2) / every / FPS, np.ones(FRAMES, bool)
        for frame in np.flatnonzero(breaks):
            seen[frame : frame + random.integers(longest * FPS)] = False
        columns = {
            "frame": frames,
            "time": frames / FPS,
            **box_columns(boxes),
            "score": np.ones(FRAMES),
        }
        columns |= {"label": ["animal"] * FRAMES, "truth": np.full(FRAMES, number)}
        if not hard:
            columns["track_id"] = 3 * breaks.cumsum() + number + 1
            columns["interpolated"] = np.zeros(FRAMES, bool)
        tables.append(pa.table(columns).filter(seen))
    source = Source("arena", width=SIDE, height=SIDE, fps=FPS)
    job = Job(
        "simulate", 1, "detections" if hard else "tracks", path, MeasureSettings(), source=source
    )
    return job.write(pa.concat_tables(tables).sort_by("frame"))


def figures(folder: Path, trials: int) -> dict[str, float]:
    errors, site, whole = [], parse_site(SITE, None), []
    for seed in range(trials):
        random = np.random.default_rng(seed)
        paths = [wander(random), wander(random)]
        tracks = Artifact.open(write_boxes(folder / "tracks.parquet", paths, random))
        joined = pa.concat_tables(with_site_rules(tracks.chunks, site, tracks.source)())
        owners = {
            i: joined["truth"].to_numpy()[rows]
            for i, rows in groups(joined["track_id"].to_numpy()).items()
        }
        whole.append(all(np.ptp(owners[i]) == 0 for i in (1, 2)))
        for row in (
            measure(tracks.path, None, MeasureSettings(site)).to_pylist() if whole[-1] else ()
        ):
            places = paths[owners[row["track_id"]][0]]
            steps = np.hypot(*np.diff(places, axis=0).T) / SCALE
            top = np.hypot(*(places[25:] - places[:-25]).T).max() / SCALE
            inside = (abs(places - SIDE / 2) < 200).all(1).sum() / FPS
            errors.append([
                100 * (row["distance"] / steps.sum() - 1), 100 * (row["top_speed"] / top - 1),
                row["time_still"] - (steps < 1e-9).sum() / FPS, row["time_in_centre"] - inside,
            ])  # fmt: skip
    means = dict(
        zip(
            ("distance", "top_speed", "still", "zone"), np.abs(errors).mean(0).tolist(), strict=True
        )
    )
    return {"trials": trials, "unswapped": sum(whole)} | means


def swaps(folder: Path, trials: int) -> dict[str, float]:
    """How often in a trial an id passes from one mouse to the other, as a mean."""
    counts, site = {"tracker": 0, "individuals": 0}, parse_site(SITE, None)
    for seed in range(trials):
        random = np.random.default_rng(seed)
        paths = [wander(random), wander(random)]
        boxes = write_boxes(folder / f"boxes-{seed}.parquet", paths, random, hard=True)
        tracks = Artifact.open(track(boxes, boxes.with_stem(f"tracks-{seed}")))
        joined = with_site_rules(tracks.chunks, site, tracks.source)
        for name, chunks in zip(counts, (tracks.chunks, joined), strict=True):
            seen = pa.concat_tables(chunks()).filter(~pc.field("interpolated"))
            for rows in groups(seen["track_id"].to_numpy()).values():
                counts[name] += int(np.count_nonzero(np.diff(seen["truth"].to_numpy()[rows])))
    return {name: count / trials for name, count in counts.items()}


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        found = figures(Path(scratch), 50) | {"swaps": swaps(Path(scratch), 50)}
    Path(sys.argv[1]).write_text(json.dumps(found))
