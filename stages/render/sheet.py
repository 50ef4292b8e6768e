"""The contact sheet: its files."""

import glob
from pathlib import Path

from schemas.artifact import Artifact
from schemas.hashing import hash_file
from stages.clocks import Clock
from stages.common.progress import log
from stages.render.blur import Blur
from stages.render.matches import matches_of, paginate, sentences_of
from stages.render.outputs import output_of, remove_pictures


def write_sheet(artifact: Artifact, path: Path, clock: Clock | None, blur: Blur | None) -> None:
    pages = paginate(sentences_of(artifact), matches_of(artifact))
    later = (f"{path.stem}.page-{n}{path.suffix}" for n in range(2, len(pages) + 1))
    paths = [path, *map(path.with_name, later)]
    recipe = hash_file(artifact.path), str(clock), *(blur.recipe if blur else ())
    outputs = [output_of(artifact, page, *recipe) for page in paths]
    if all(output.is_done() for output in outputs):
        log.info("%s is up to date.", path)
    else:
        from stages.render.pages import draw_pages

        drawn = draw_pages(artifact, pages, path, clock, blur)
        for output, page in zip(outputs, drawn, strict=True):
            with output.writing() as temporary:
                page.save(temporary, compress_level=1)
    present = path.parent.glob(f"{glob.escape(path.stem)}.page-*{path.suffix}")
    remove_pictures(set(present) - set(paths))
