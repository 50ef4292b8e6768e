from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rmot_cli.options import Force, Queries
from schemas.errors import UsageError
from schemas.overrides import overrides


def forget(
    runs: Annotated[Path, Argument(help="A folder that `rmot run` has written.")],
    query: Queries = None,
    missing: Annotated[
        bool, Option("--missing", help="Delete the results of the videos that are gone.")
    ] = False,
    force: Force = False,
) -> None:
    """Take sentences, or videos that are gone, out of a folder of runs."""
    from rmot_cli.terminal import say
    from stages.archive.forgetting import forget
    from stages.common.sentences import read_sentences

    if not query and not missing:
        raise UsageError('There is nothing to forget. Give -q "a sentence", or --missing.')
    with overrides(force=force):
        answers, videos = forget(runs, read_sentences(query or []), missing)
    say(f"Removed {answers} answers, and the results of {videos} missing videos.")
