"""Reading users' text files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import charset_normalizer

from schemas import limits
from schemas.errors import RmotError

_BLOCK = 2**16
_WHOLE_CHARACTERS = re.compile(rb"(?s)(?:..)*[\0-\x7f]{2}")
"""Two such bytes at an even place end a character in each of the three encodings."""


def check_text_file(path: Path) -> None:
    if not path.is_file():
        raise RmotError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > limits.TEXT_BYTES:
        raise RmotError(f"{path} is larger than {limits.TEXT_BYTES >> 30} GiB. Split it.")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a text file as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    check_text_file(path)
    fault = RmotError(f"{path} is not a text file. Save it as UTF-8 text.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    found = charset_normalizer.from_bytes(_sample(path), cp_isolation=encodings, threshold=1).best()
    if found is None or "\0" in str(found):
        raise fault
    try:
        with path.open(encoding=found.encoding.replace("utf_8", "utf_8_sig"), newline="") as text:
            yield text
    except UnicodeDecodeError as error:
        raise fault from error


def read_text(path: Path) -> str:
    with open_text(path) as text:
        return text.read()


def _sample(path: Path) -> bytes:
    """The first part of a file that is not plain ASCII, which says nothing of its encoding."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or 0 in block), b"")
        sample += file.read(_BLOCK)
        return whole[0] if file.read(1) and (whole := _WHOLE_CHARACTERS.match(sample)) else sample
