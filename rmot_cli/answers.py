"""The table of what matched."""

from collections.abc import Mapping
from pathlib import Path

from rmot_cli.terminal import print_table
from schemas.artifact import Artifact
from stages.common.tracks.summary import summarise


def print_answers(answers: Mapping[Path, Path], *, name_videos: bool = False) -> None:
    """Print a row for each matched track of each video, and one for a sentence with no match."""
    asked: dict[str, None] = {}
    rows, timed = [], True
    for video, path in answers.items():
        artifact = Artifact.open(path)
        asked |= dict.fromkeys(artifact.facts.get("queries", ()))
        timed &= artifact.source.fps is not None
        rows += [row | {"video": video} for row in summarise(artifact).to_pylist()]
    matched = {row["sentence"] for row in rows}
    rows += [{"sentence": text, "label": "no match"} for text in asked if text not in matched]
    columns = [
        *(["video"] if name_videos else []),
        *(["sentence"] if asked else []),
        *("track", "label"),
        *(("from", "to") if timed else ("first_frame", "last_frame")),
    ]
    print_table(columns, ([row.get(column) for column in columns] for row in rows))
