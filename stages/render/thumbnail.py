"""One small picture of each match, for an index to show."""

from pathlib import Path

from schemas.artifact import Artifact
from schemas.files import Output
from stages.drawing.palette import colour_of
from stages.render.blur import Blur
from stages.render.matches import Match, matches_of
from stages.render.outputs import check_folder, output_of, remove_stale, thumbnail_path

SIZE = (320, 180)  # Pixels.


def write_thumbnails(artifact: Artifact, folder: Path, others: bool, blur: Blur | None) -> None:
    check_folder(folder)
    pictures = []
    for match in matches_of(artifact):
        path = thumbnail_path(folder, match.query, match.track_id)
        recipe = match.frames.tolist(), match.boxes.tolist(), *(blur.recipe if blur else ())
        pictures.append((match, output_of(artifact, path, recipe)))
    if due := [(match, output) for match, output in pictures if not output.is_done()]:
        _draw(artifact, folder, due, blur)
    remove_stale(folder, ".jpg", artifact, (output.path for _, output in pictures), others)


def _draw(
    artifact: Artifact, folder: Path, due: list[tuple[Match, Output]], blur: Blur | None
) -> None:
    from PIL import Image

    from stages.render.gallery import MATCHES_AT_ONCE, Gallery

    gallery = Gallery(artifact, folder, blur)
    for start in range(0, len(due), MATCHES_AT_ONCE):
        some = due[start : start + MATCHES_AT_ONCE]
        views = gallery.views([match for match, _ in some], 1)
        for (match, output), (view,) in zip(some, views, strict=True):
            image = view.boxed(SIZE, colour_of(match.track_id), backdrop=True)
            with output.writing() as temporary:
                Image.fromarray(image).save(temporary, quality=85)
