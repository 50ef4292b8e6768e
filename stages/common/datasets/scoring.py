"""trackeval's metrics on tables, or on `Chunks`. Rows need `frame`, `track_id` and the corners.

For a tuning loop, with no files:

    pool(score(*counted(sequence, tracks, "car"), hota_only=True) for sequence, tracks in runs)
    pool(score_all((sequence.truth(s), matched[s.text]) for s in sequence.sentences))["HOTA"]
"""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from schemas import limits
from schemas.errors import RmotError
from schemas.tables import BOX
from stages.common.datasets.pairing import Pairing
from stages.common.spool import Chunks, Spool

PERCENTS = ("HOTA", "DetA", "AssA", "DetRe", "DetPr", "AssRe", "AssPr", "LocA", "MOTA", "IDF1")
COUNTS = ("IDSW", "MT", "ML", "Frag")
METRICS = (*PERCENTS, *COUNTS)
IDS_AT_ONCE = 512

Rows: TypeAlias = pa.Table | Chunks
Result = dict[str, dict[str, Any]]
"""trackeval's fields for one sequence, under the name of each family of metrics."""


def score(truth: Rows, tracks: Rows, *, hota_only: bool = False) -> Result:
    """Score one sequence. Every row counts: `rules.counted` applies a benchmark's rules first."""
    whole, families = Pairing(_chunks(truth), _chunks(tracks)), _families()
    # These two need memory for every pair of ids, and are sums over groups that never meet.
    apart = ["HOTA"] if hota_only else ["HOTA", "Identity"]
    parts = [{name: families[name].eval_sequence(g.data) for name in apart} for g in _groups(whole)]
    result = _combined(parts)
    return result if hota_only else result | {"CLEAR": families["CLEAR"].eval_sequence(whole.data)}


def score_all(pairs: Iterable[tuple[Rows, Rows]], *, hota_only: bool = False) -> Iterator[Result]:
    """Score each (truth, tracks). Paraphrases often have one truth and one answer: scored once."""
    known: dict[tuple[bytes, ...], Result] = {}
    for pair in pairs:
        key = tuple(map(_digest, pair))
        if key not in known:
            known[key] = score(*pair, hota_only=hota_only)
        yield known[key]


def pool(results: Iterable[Result]) -> dict[str, float]:
    """Pool one or more sequences' results, never averaging them, into percents and counts."""
    fields = {k: v for family in _combined(list(results)).values() for k, v in family.items()}
    # HOTA's fields have a value for each of its 19 thresholds of IoU.
    percents = {name: 100 * float(np.mean(fields[name])) for name in PERCENTS if name in fields}
    return percents | {name: int(fields[name]) for name in COUNTS if name in fields}


def _combined(results: list[Result]) -> Result:
    return {
        name: _families()[name].combine_sequences({i: r[name] for i, r in enumerate(results)})
        for name in results[0]
    }


def _groups(whole: Pairing) -> Iterator[Pairing]:
    """Split the ids so that no true box overlaps a tracked box of another group."""
    true_ids, ids = whole.ids
    if len(true_ids) + len(ids) <= IDS_AT_ONCE:
        yield whole
        return
    component = whole.components()
    sizes = np.bincount(component)
    if sizes.max() > limits.CHAINED_IDS:
        raise RmotError(
            f"Over {limits.CHAINED_IDS:,} true and tracked ids are linked by overlapping boxes, "
            "which is more than trackeval can score at once. Score the video in parts."
        )
    group = np.unique((sizes.cumsum() - 1) // IDS_AT_ONCE, return_inverse=True)[1][component]
    spools = Spool(), Spool()
    sides = zip(spools, whole.sides, whole.ids, np.split(group, [len(true_ids)]), strict=True)
    for spool, chunks, known, groups in sides:
        for chunk in chunks():
            spool.add(chunk, groups[np.searchsorted(known, chunk["track_id"].to_numpy())])
    for part in range(group.max() + 1):
        yield Pairing(*(partial(spool.chunks, part) for spool in spools))


def _chunks(rows: Rows) -> Chunks:
    return [rows.sort_by("frame")].copy if isinstance(rows, pa.Table) else rows


def _digest(rows: Rows) -> bytes:
    digest = hashlib.sha256()
    for chunk in _chunks(rows)():
        digest.update(b"".join(chunk[n].to_numpy().tobytes() for n in ("frame", "track_id", *BOX)))
    return digest.digest()


@cache
def _families() -> dict[str, Any]:
    from trackeval.metrics import CLEAR, HOTA, Identity

    quiet = {"PRINT_CONFIG": False}
    return {"HOTA": HOTA(), "CLEAR": CLEAR(dict(quiet)), "Identity": Identity(dict(quiet))}
