"""A training set: pictures and labels, of one artifact or of a folder of runs."""

import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError, UsageError
from schemas.files import CACHE_FOLDER, atomic, check_output, folders_with, locked
from schemas.ledger import LEDGER_FOLDER
from schemas.paths import is_writable
from schemas.record import Record
from schemas.tables import BOX, MASK, SCHEMAS
from stages.common.boxes import Array, areas, boxes_of, groups, iou
from stages.common.progress import log, progress
from stages.common.text import read_text
from stages.corrections.taught import runs_of
from stages.description.answers import shown_rows
from stages.exporting.layouts import LAYOUTS, Label, Picture
from stages.exporting.rows import sentences
from stages.exporting.settings import ExportSettings
from stages.kept import answered
from stages.media import video_of
from stages.models.vocabulary import UNNAMED
from stages.tables.part import looked_at
from stages.tables.spool import labels_in

CLASSES, TRACKS = "class-ids.txt", "tracks.parquet"
_VALIDATION = 5
"""One video in so many is for validation."""
_SAME_IOU = 0.7
"""A box takes the mask of one that overlaps it so much: tracking moves boxes a little."""
_QUALITY = 95


@dataclass(frozen=True)
class _Video:
    artifact: Artifact
    classes: list[str]
    """Those that are labelled in it."""
    masks: Artifact | None

    @classmethod
    def of(cls, artifact: Artifact, wanted: Sequence[str] = ()) -> "_Video":
        video_of(artifact.source)  # Refuse before any work, if it is gone.
        masks = artifact if MASK.name in artifact.schema.names else None
        for name in ("masks.parquet", TRACKS):
            with suppress(RmotError):
                other = Artifact.open(artifact.path.with_name(name), *SCHEMAS)
                if other.source.hash == artifact.source.hash and MASK.name in other.schema.names:
                    masks = masks or other
        classes = [sentences(artifact, query)[0] for query in wanted] or sentences(artifact, None)
        if "query" not in artifact.schema.names:
            classes = [name or UNNAMED for name in labels_in(artifact.chunks(["frame", "label"]))]
        return cls(artifact, classes, masks)

    @property
    def key(self) -> str:
        return str(self.artifact.source.hash)


def write_training_set(input: Path, output: Path, settings: ExportSettings) -> None:
    if output.is_file():
        raise UsageError(f"{output} is a file. For a training set, give -o a folder.")
    wanted = [*filter(None, [settings.query]), *settings.queries]
    if input.is_dir():
        videos, home = _videos_in(input, wanted), runs_of(input / TRACKS) or input
    else:
        videos = [_Video.of(Artifact.open(input, *SCHEMAS), wanted)]
        home = runs_of(input) or input.parent
    classes = _numbered({name for video in videos for name in video.classes}, home)
    videos.sort(key=lambda video: video.key)
    chosen = [video for video in videos if int(video.key[-8:], 16) % _VALIDATION == 0]
    chosen = (chosen or videos[:1])[: len(videos) - 1]
    if not chosen:
        log.warning("One video cannot be split, so all of it is for training. Add more videos.")
    subsets = {"train": [video for video in videos if video not in chosen], "val": chosen}
    draft, counts = output / CACHE_FOLDER / "draft", Counter[str]()
    with locked(output / CACHE_FOLDER / "export.lock", output):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            for subset, own in filter(lambda entry: entry[1], subsets.items()):
                (images := draft / "images" / subset).mkdir(parents=True)
                pictures = (p for v in own for p in _pictures(v, classes, images, settings, counts))
                masks = any(video.masks for video in videos)
                LAYOUTS[settings.format](draft, subset, pictures, classes, masks)
            _publish(draft, output)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    log.info(
        "%s has %s labels in %s pictures, of which %s are empty: %s videos for training and %s "
        "for validation.",
        *(output, counts["labels"], counts["pictures"], counts["empty"]),
        *map(len, subsets.values()),
    )


def _videos_in(runs: Path, wanted: Sequence[str]) -> list[_Video]:
    """Each with its kept answers or, if no video has any, with all of its tracks."""
    records = [Record.read(folder) for folder in folders_with(runs, TRACKS)]
    known = {name for record in records for name in record.answers if name}
    asked = {*wanted} or known
    for query in sorted(asked - known):
        raise UsageError(f'No video was asked "{query}". Write it as it is in asked.parquet.')
    videos, doubts = dict[str, _Video](), Counter[str]()
    for record in records:
        own = [
            a for name, a in record.answers.items() if name in asked and a.status != "not judged"
        ]
        if record.is_missing or (asked and not own):
            doubts["videos are left out, as they are gone or have no answer"] += 1
            continue
        tracks = Artifact.open(record.folder / TRACKS, "tracks")
        video = _Video.of(answered(tracks, own) if asked else tracks)
        videos.setdefault(video.key, video)
        doubts["answers are lacking, so their objects have no label"] += len(asked) - len(own)
        doubts["answers are unsure: `rmot review` them"] += sum(a.status == "unsure" for a in own)
    if not videos:
        raise RmotError(f"{runs} has no video to export. Give a folder that `rmot run` wrote.")
    for doubt, count in (+doubts).items():
        log.warning("%s %s.", count, doubt)
    return [*videos.values()]


def _numbered(names: Iterable[str], home: Path) -> list[str]:
    """All classes that were ever exported from `home`, in the order of their ids."""

    def extended() -> list[str]:
        known = read_text(file).splitlines() if file.exists() else []
        return known + sorted({*map(_one_line, names)} - {*known})

    file = home / CLASSES
    if not is_writable(home):
        log.warning("%s is read-only, so a new class may get another id next time.", home)
        return extended()
    with atomic(file) as temporary:  # Its lock makes exports take turns.
        classes = extended()
        temporary.write_text("".join(f"{name}\n" for name in classes), "utf-8")
    return classes


def _one_line(name: str) -> str:
    return "".join(c if c.isprintable() else " " for c in name)


def _pictures(
    video: _Video, classes: Sequence[str], images: Path, settings: ExportSettings, counts: Counter
) -> Iterator[Picture]:
    from PIL import Image

    source = video.artifact.source
    footage, stem = video_of(source), re.sub(r"[^\w-]+", "-", source.sequence, flags=re.A)[:60]
    numbers = looked_at(video.artifact, footage.numbers)
    if settings.interval:
        times = footage.times(numbers) if source.fps else numbers / source.rate
        numbers = numbers[np.unique((times + 1e-6) // settings.interval, return_index=True)[1]]
    ids = {name: classes.index(_one_line(name)) for name in video.classes}
    boxes = _by_frame(shown_rows(video.artifact), numbers)
    masks = _by_frame(
        video.masks.chunks(["frame", *BOX, MASK.name]) if video.masks else (), numbers
    )
    frames = footage.frames(numbers) if settings.images else None
    for number in progress(numbers.tolist(), "Exporting", len(numbers)):
        name = f"{stem}-{video.key[:8]}_{number:06}.jpg"
        if frames:
            Image.fromarray(next(frames).image).save(images / name, quality=_QUALITY)
        labels = [*_labels(next(boxes), next(masks), ids, footage.size)]
        counts.update(pictures=1, labels=len(labels), empty=not labels)
        yield Picture(name, footage.size, labels)


def _by_frame(chunks: Iterable[pa.Table], numbers: Array) -> Iterator[pa.Table | None]:
    """The rows of each of some ascending frames."""
    wanted = (chunk.filter(np.isin(chunk["frame"], numbers)) for chunk in chunks)
    found = ((n, c.take(rows)) for c in wanted for n, rows in groups(c["frame"].to_numpy()).items())
    frame, rows = next(found, (None, None))
    for number in numbers:
        yield rows if frame == number else None
        if frame == number:
            frame, rows = next(found, (None, None))


def _labels(
    rows: pa.Table | None, masks: pa.Table | None, ids: dict[str, int], size: tuple[int, int]
) -> Iterator[Label]:
    masks = masks and masks.filter(masks[MASK.name].is_valid())
    for row, box in zip(rows.to_pylist(), boxes_of(rows), strict=True) if rows else ():
        name, mask = row.get("query") or row["label"] or UNNAMED, None
        if masks and (overlap := iou(box[None], boxes_of(masks))[0]).max() >= _SAME_IOU:
            mask = masks[MASK.name][overlap.argmax()].as_py()
        if name in ids and areas(box := box.clip(0, np.tile(size, 2))) >= 1:
            yield Label(ids[name], box, row.get("track_id"), mask)


def _publish(draft: Path, output: Path) -> None:
    """Move the files in, and take away those of the last export, unless the user changed any."""

    def digest(file: Path) -> str:
        return hashlib.sha256(file.read_bytes()).hexdigest()

    def note(hashes: dict[str, list[str]]) -> None:
        with atomic(ledger) as temporary:
            temporary.write_text(json.dumps(hashes))

    ledger = output / LEDGER_FOLDER / "export.json"
    old = json.loads(ledger.read_bytes()) if ledger.exists() else {}
    new = {f.relative_to(draft).as_posix(): [digest(f)] for f in draft.rglob("*") if f.is_file()}
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    for name, hashes in both.items():
        if (file := output / name).is_file():
            check_output(file, (), ours=digest(file) in hashes)
    note(both)  # After a kill, either version of a file is rmot's.
    for name in old.keys() - new.keys():
        if (output / name).resolve().is_relative_to(output.resolve()):
            (output / name).unlink(missing_ok=True)
    for name in new:
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(output / name)
    note(new)
