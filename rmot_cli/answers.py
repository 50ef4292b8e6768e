"""The table of what matched."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rmot_cli.terminal import print_table, say
from schemas.artifact import Artifact
from stages.common.tracks.readings import gather_readings
from stages.common.tracks.summary import summarise
from stages.common.wall_clock import Clock


def say_readings(answers: Iterable[Path]) -> None:
    """Say how each sentence was read, once, and every part that some video could not judge."""
    for sentence, readings in gather_readings(
        Artifact.open(path).facts for path in answers
    ).items():
        for text in readings.texts:
            say(f'"{sentence}" is read as {text}')
        for part in readings.unjudged:
            say(f"  Not judged: {part}")


def say_clocks(clocks: Iterable[Clock | None]) -> None:
    """Say where the clock comes from, so that a wrong one is noticed."""
    every = list(clocks)
    if len(every) == 1 and every[0]:
        say(f"The clock starts at {every[0]}.")
    elif any(every):
        sources = Counter(clock.origin if clock else "nowhere" for clock in every)
        say(f"The clocks are {', '.join(f'{n} from {s}' for s, n in sources.items())}.")


def print_explanations(described: Path, scores: Path, sentences: Sequence[str]) -> None:
    from stages.refer.explain import explain

    for each in explain(described, scores, sentences):
        print_table(each.columns, each.rows, title=f'"{each.sentence}" is read as: {each.reading}')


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
        *(["relevance"] if asked else []),
    ]
    print_table(columns, ([row.get(column) for column in columns] for row in rows))
