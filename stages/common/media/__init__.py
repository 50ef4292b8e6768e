"""Footage, from a video file or a folder of frames, as a stream of upright RGB images."""

from pathlib import Path

from schemas.errors import RmotError, UsageError
from schemas.provenance import Source
from stages.common.media.base import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Frame, Video

__all__ = ["IMAGE_SUFFIXES", "VIDEO_SUFFIXES", "Frame", "Video", "open_video", "video_of"]


def open_video(path: Path, *, fps: float | None = None, first_frame: int | None = None) -> Video:
    """Open footage. `fps` and `first_frame` say what a folder of frames does not."""
    if fps is not None and not 0 < fps < float("inf"):
        raise UsageError(f"--fps is {fps}. Give a rate above 0.")
    if path.is_dir():
        from stages.common.media.folder import FrameFolder

        return FrameFolder(path, fps, first_frame)
    if not path.is_file():
        raise RmotError(f"{path} does not exist. Give a video file or a folder of frames.")
    from stages.common.media.file import VideoFile

    return VideoFile(path, fps)


def video_of(source: Source) -> Video:
    """Open an artifact's footage, and check that it is what the artifact was made from."""
    if source.path is None or source.hash is None:
        raise RmotError(
            f"The boxes of {source.sequence} have no video. Import them again with --video."
        )
    if not source.path.exists():
        raise RmotError(f"The video {source.path} is gone. Say where it is now with --video.")
    video = open_video(source.path, first_frame=source.first_frame)
    if video.source.hash != source.hash:
        raise RmotError(
            f"{source.path} is not the video that these boxes were made from. "
            "Point to that one with --video, or start again from this one."
        )
    if source.fps != video.source.fps:
        return open_video(source.path, fps=source.fps, first_frame=source.first_frame)
    return video
