"""One small picture of each match, for an index to show."""

from pathlib import Path

from schemas.artifact import Artifact
from schemas.files import Output
from stages.common.drawing.palette import colour_of
from stages.common.media import video_of
from stages.render.matches import Match, matches_of
from stages.render.outputs import check_folder, output_of, remove_stale, thumbnail_path

SIZE = (320, 180)


def write_thumbnails(artifact: Artifact, folder: Path) -> None:
    check_folder(folder)
    pictures = []
    for match in matches_of(artifact):
        path = thumbnail_path(folder, match.query, match.track_id)
        recipe = match.frames.tolist(), match.boxes.tolist()
        pictures.append((match, output_of(artifact, path, recipe)))
    if due := [(match, output) for match, output in pictures if not output.is_done()]:
        _draw(artifact, folder, due)
    remove_stale(folder.glob("*.track-*.jpg"), (output.path for _, output in pictures))


def _draw(artifact: Artifact, folder: Path, due: list[tuple[Match, Output]]) -> None:
    from PIL import Image

    from stages.render.tiles import Tile, Tiles

    video = video_of(artifact.source)
    views = [(match, match.best(video)) for match, _ in due]
    wanted = [Tile.around(m.frames[n], m.boxes[n], SIZE, video.size) for m, n in views]
    tiles = Tiles(folder, video, wanted)
    for (match, best), tile, (_, output) in zip(views, wanted, due, strict=True):
        image = tiles.boxed(tile, match.boxes[best], colour_of(match.track_id))
        with output.writing() as temporary:
            Image.fromarray(image).save(temporary, quality=85)
