from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Device, Force, MovedVideo, Out, Queries, QueriesFile
from schemas.errors import UsageError
from schemas.overrides import overrides


def refer(
    tracks: Annotated[Path, Argument(help="What `rmot track` or `rmot import` wrote.")],
    output: Out,
    query: Queries = None,
    queries: QueriesFile = None,
    model: Annotated[
        str | None, Option(help="A trained referrer: a checkpoint's path, or `kitti`.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Show how each sentence was read, and each part's score.")
    ] = False,
    video: MovedVideo = None,
    device: Device = None,
    force: Force = False,
) -> None:
    """Find the tracks that each sentence means."""
    from stages import refer as stage
    from stages.common.sentences import read_sentences

    settings = stage.ReferSettings(read_sentences(query or [], queries), model)
    if explain and model:
        raise UsageError(
            "A trained referrer has no parts to explain. Leave out --model or --explain."
        )
    with overrides(force=force, video=video, device=device):
        stage.refer(tracks, output, settings)
        if explain:
            _explain(tracks, output, settings.queries)


def _explain(tracks: Path, output: Path, sentences: tuple[str, ...]) -> None:
    from rmot_cli.terminal import print_table
    from stages.refer.judging.explanation import explain

    for each in explain(tracks, output, sentences):
        print_table(each.columns, each.rows, title=f'"{each.sentence}" is read as: {each.reading}')
