"""Failures that a user can mend. Each message is one line: the cause, then the fix."""

import errno
import os
import re

NO_PYCOLMAP = (
    "3D needs the pycolmap package, which is not installed. pip has it for Linux and Windows on "
    "x86-64, and for Apple silicon. Elsewhere, build it from COLMAP's source, or work in 2D."
)


class RmotError(Exception):
    """A job failed on its input. The command line exits with 1."""


class UsageError(RmotError):
    """An argument can never be right. The command line exits with 2."""


def is_interruption(error: Exception) -> bool:
    """Whether it stands for a Ctrl-C, which Python 3.11 wraps if it comes during an import."""
    return isinstance(error.__cause__, KeyboardInterrupt)


def explain(error: Exception) -> str:
    """The cause of a failure, and its fix."""
    if isinstance(error, RmotError):
        return str(error)
    if isinstance(error, ImportError) and re.match(r"lib(GL|xcb|gthread|glib)\b", str(error)):
        return (
            "The opencv-python package has replaced rmot's cv2 with one that needs a desktop. "
            "Run: pip install --force-reinstall --no-deps opencv-python-headless"
        )
    if isinstance(error, MemoryError):
        return "Out of memory. Close other programs, or take the video in parts with --start/--end."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Free some space and run this again: finished work is kept."
    if isinstance(error, OSError) and error.errno and error.filename:
        return f"{error.filename}: {os.strerror(error.errno)}. Check the path and its permissions."
    return f"{type(error).__name__}: {error}. For the details, run `rmot --traceback ...`."
