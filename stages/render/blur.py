"""Hiding people in pictures. Wherever there is doubt, it hides."""

from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from threading import Lock
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError, UsageError
from schemas.hashing import hash_file
from schemas.tables import BOX
from stages.common.boxes import Array, boxes_of, centres, groups, iou, sizes
from stages.common.progress import log
from stages.common.threads import cores
from stages.description.answers import shown_rows
from stages.description.logits import referred_tracks
from stages.kinds import kind_of
from stages.tables.spool import Spool

Whom = Literal["others", "people"]

_VERSION = 1
_MARGIN = 0.2
"""Added on each side of a box, as a share of its shorter side."""
_SQUAT, _WHOLE = 1.5, 2.5
"""A box under this many widths high may be a top half, and is made so many times as high."""
_HOLD, _HOLD_UNTRACKED = 0.2, 1.0
"""Seconds for which a box is hidden before and after its frame. One that has no track is of a
person whom the detector sees only now and then."""
_COAST, _LINGER = 0.5, 5.0
"""Seconds for which a track is carried on past each end: at least, and if it stands still there.
Between the two, it is the time that it takes to go its own width."""
_CELLS, _LEAST_CELL = 4, 8
"""The blur leaves this many cells across the widest person, each of at least this many pixels."""
_SAME_IOU = 0.5
"""The overlap at which a detection is taken to be a track's own."""
_UNTRACKED = -1
_PADDING, _TRACKED, _DETECTED = range(3)
"""How sure it is that a person is in a box."""


class Blur:
    """Where the people are in an artifact's footage: its tracks, and every detection, however weak.

    What moves and has no name counts as a person.
    """

    def __init__(self, artifact: Artifact, whom: Whom) -> None:
        if whom not in get_args(Whom):
            raise UsageError(f"--blur is {whom}. Give others or people.")
        asked = "query" in artifact.schema.names
        if whom == "others" and not asked:
            raise UsageError(f"{artifact.path} has no matches to spare. Give --blur people.")
        self._artifact, self._whom, self._rate = artifact, whom, artifact.source.rate
        self._detections = _first_boxes(artifact)
        self._tracks = [artifact] if "track_id" in artifact.schema.names else []
        if any(step.stage == "refer" for step in artifact.provenance.steps):
            self._tracks.append(referred_tracks(artifact))
        self._block_frames = max(round(_LINGER * self._rate), 1)
        self._block = lru_cache(2 * cores())(self._work_out)
        self._turn = Lock()  # Stretches are drawn side by side, and the spool is one file.
        self.recipe = [_VERSION, whom, *(hash_file(a.path) for a in (artifact, self._detections))]

    def hide(self, image: Array, frame: int, shown: Collection[int | None], region: Array) -> None:
        """Blur the people in an `image` of a `region` of a frame. `others` spares those `shown`."""
        import cv2

        mask, widest = self.mask(image.shape[1::-1], frame, shown, region)
        if mask.any():
            size, cell = image.shape[1::-1], max(widest / _CELLS, _LEAST_CELL)
            cells = [max(int(side / cell), 1) for side in size]
            # Scaling down by a whole number is several times faster, and loses nothing more.
            rough = cv2.resize(image, [n * max(int(cell) // 2, 1) for n in cells])
            coarse = cv2.resize(rough, cells, interpolation=cv2.INTER_AREA)
            cv2.copyTo(cv2.resize(coarse, size), mask, image)

    def mask(
        self, size: tuple[int, ...], frame: int, shown: Collection[int | None], region: Array
    ) -> tuple[Array, float]:
        """The pixels to hide, in a picture of this size, and the widest person's width in it."""
        with self._turn:
            frames, ids, evidence, boxes = self._block(frame // self._block_frames)
        reach = np.ceil(_HOLD_UNTRACKED * self._rate)
        near = np.arange(*frames.searchsorted([frame - reach, frame + reach + 1]))
        is_held = abs(frames[near] - frame) <= np.ceil(_HOLD * self._rate)
        near = near[is_held | (ids[near] == _UNTRACKED)]
        ids, is_detected = ids[near], evidence[near] == _DETECTED
        evidence = np.where(frames[near] == frame, evidence[near], _PADDING)
        boxes = (boxes[near] - np.tile(region[:2], 2)) * np.tile(size / sizes(region).clip(1), 2)
        spared = np.isin(ids, [i for i in shown if i is not None and self._whom == "others"])
        widths, (across, heights) = sizes(boxes).min(1), sizes(boxes).T
        padded = boxes + _MARGIN * np.outer(widths, [-1, -1, 1, 1])
        padded[:, 3] += (is_detected & (heights < _SQUAT * across)) * (_WHOLE - 1) * heights
        _fill(mask := np.zeros(size[::-1], np.uint8), padded[~spared], 1)
        heads = np.column_stack([boxes[:, :3], boxes[:, 1] + widths])
        # Padding gives way to a match. A person in front does not, nor a head that is seen behind.
        for match in sorted(boxes[spared & (evidence == _TRACKED)], key=lambda box: box[3]):
            _fill(mask, match[None], 0)
            in_front = boxes[~spared & (evidence > _PADDING) & (boxes[:, 3] >= match[3])]
            _fill(mask, np.vstack([in_front, heads[~spared & (evidence == _DETECTED)]]), 1)
        return mask, widths[~spared].max(initial=0)

    @cached_property
    def _spool(self) -> Spool:
        spool, knows_people = Spool(), False
        for source in (self._detections, *self._tracks):
            for chunk in shown_rows(source):
                people = [x for x in chunk["label"].unique().to_pylist() if _may_be_person(x)]
                chunk = chunk.filter(np.isin(chunk["label"].to_numpy(), people))
                own = "track_id" in chunk.column_names and source in self._tracks
                ids = chunk["track_id"].to_numpy() if own else np.full(len(chunk), _UNTRACKED)
                rows = chunk.select(["frame", *BOX]).append_column("track_id", pa.array(ids))
                spool.add(rows, rows["frame"].to_numpy() // self._block_frames)
                knows_people |= bool(people)
        if not knows_people:
            log.warning("Nobody was found in this footage, so nothing is blurred.")
        return spool

    def _work_out(self, block: int) -> list[Array]:
        """The frames, in order, the track ids, the evidence and the boxes, around a block."""
        parts = range(max(block - 1, 0), block + 2)
        table = pa.concat_tables(chunk for part in parts for chunk in self._spool.chunks(part))
        frames, ids, boxes = (
            table["frame"].to_numpy(),
            table["track_id"].to_numpy(),
            boxes_of(table),
        )
        tracked, owners = ids != _UNTRACKED, ids.copy()
        for rows in groups(frames).values():
            if len(own := rows[tracked[rows]]):
                overlap = iou(boxes[loose := rows[~tracked[rows]]], boxes[own])
                same = overlap.max(1) >= _SAME_IOU
                owners[loose[same]] = ids[own[overlap.argmax(1)[same]]]
        found = [(frames[~tracked], owners[~tracked], _DETECTED, boxes[~tracked])]
        for track_id, rows in groups(ids).items():
            if track_id != _UNTRACKED:
                padded = _padded(frames[rows], boxes[rows], self._rate)
                found += [(own, track_id, evidence, path) for own, evidence, path in padded]
        columns = zip(*((*np.broadcast_arrays(*part[:3]), part[3]) for part in found), strict=True)
        frames, *rest = map(np.concatenate, columns)
        order = np.argsort(frames, kind="stable")
        return [column[order] for column in (frames, *rest)]


def _padded(frames: Array, boxes: Array, rate: float) -> Iterator[tuple[Array, int, Array]]:
    """A track with no gaps. Past each end, a box covers both standing still and going on."""
    every = np.arange(frames[0], frames[-1] + 1)
    path = np.column_stack([np.interp(every, frames, side) for side in boxes.T])
    yield every, _TRACKED, path
    for end, sign, inwards in ((frames[0], -1, path), (frames[-1], 1, path[::-1])):
        back = min(round(rate), len(path) - 1)
        velocity = (centres(inwards[0]) - centres(inwards[back])) / max(back, 1)
        passing = sizes(inwards[0]).min() / max(np.hypot(*velocity), 1e-9)
        steps = np.arange(int(np.clip(passing, _COAST * rate, _LINGER * rate)) + 1) + 1
        shifts = np.outer(steps, velocity)
        swept = inwards[0] + np.hstack([shifts.clip(max=0), shifts.clip(min=0)])
        yield end + sign * steps, _PADDING, swept


def _fill(mask: Array, boxes: Array, value: int) -> None:
    corners = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).clip(0).astype(int)
    for x1, y1, x2, y2 in np.unique(corners, axis=0).tolist():
        mask[y1:y2, x1:x2] = value


def _may_be_person(label: str | None) -> bool:
    kind = kind_of(label)
    return "person" in kind.ancestors or kind.name == "thing"


def _first_boxes(artifact: Artifact) -> Artifact:
    """What `detect` or `import` wrote, before a later stage left the weak boxes out."""
    first, *later = artifact.provenance.steps
    names = artifact.facts.get("vocabulary")
    if names and not any("person" in kind_of(name).ancestors for name in names):
        raise RmotError(
            "The detector did not look for people, so they cannot be blurred. "
            "Run it again with person among --classes, or with the default detector."
        )
    if first.parameters.get("threshold"):
        log.warning("--threshold left weak detections out, so more people may stay sharp.")
    if not later:
        return artifact
    file = later[0].inputs[0]
    if not file.path.is_file() or hash_file(file.path) != file.hash:
        raise RmotError(
            f"--blur needs {file.path}, which is missing or has changed. Run the video again."
        )
    return Artifact.open(file.path)
