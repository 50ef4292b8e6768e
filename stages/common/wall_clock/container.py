"""The time of recording that a video file states."""

from contextlib import suppress
from datetime import datetime, timedelta

from schemas.errors import RmotError
from schemas.provenance import Source
from stages.common.wall_clock.names import YEARS, time_in_name


def creation_time(source: Source) -> str | None:
    """At the first frame, in ISO 8601. For a folder of frames, the first one's name tells."""
    if source.path is None or not source.path.exists():
        return None
    if source.path.is_dir():
        from stages.common.media.folder import image_files

        times = (time_in_name(file.stem) for file in image_files(source.path)[:1])
        return next((moment.isoformat() for moment in times if moment), None)
    from stages.common.media.container import open_container

    with suppress(RmotError), open_container(source.path) as container:
        tags = {key.lower(): value for key, value in container.metadata.items()}
        moment = _stated(tags, (container.duration or 0) / 1e6)
        return moment.isoformat() if moment else None
    return None


def _stated(tags: dict[str, str], duration: float) -> datetime | None:
    # Apple's tag has the phone's time zone, and outlasts an export, which renews `creation_time`.
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError):
            if (moment := datetime.fromisoformat(tags[key])).year not in YEARS:
                continue
            if key == "creation_time" and any(name.startswith("com.android.") for name in tags):
                moment -= timedelta(seconds=duration)  # Its MPEG4Writer stamps the file's end.
            if offset := tags.get("com.samsung.android.utc_offset"):
                moment = moment.astimezone(datetime.strptime(offset, "%z").tzinfo)
            return moment
    return None
