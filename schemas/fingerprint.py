"""Telling a damaged file from an edited one, without a copy of the original.

A crash or a bad copy cuts a file short, or leaves zeros in it. An edit does neither.
"""

import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, TypedDict

_BLOCKS = 32
_READ_BYTES = 2**20
_ROWS = (".csv", ".txt", "")
"""Files that may be edited by deleting their end."""


class Fingerprint(TypedDict):
    size: int
    ending: str
    """The last two bytes but for white space, in hex. Every whole file of a format shares them."""
    blocks: list[list[int]]
    """The CRC-32 of each block, and how many of its bytes are 0."""


def fingerprint(path: Path) -> Fingerprint:
    size = path.stat().st_size
    return {"size": size, "ending": _ending(path), "blocks": list(_blocks(path, size))}


def is_damaged(path: Path, original: Fingerprint) -> bool:
    """Whether a file, which is not the original, is that cut short or partly zeroed."""
    size = path.stat().st_size
    if size > original["size"]:
        return False
    if size < original["size"] and (path.suffix in _ROWS or _ending(path) == original["ending"]):
        return False
    pairs = list(zip(_blocks(path, original["size"]), original["blocks"], strict=False))
    changed = [(now, then) for now, then in pairs if now != then]
    return len(changed) < len(pairs) and all(now[1] > then[1] for now, then in changed)


def shares_a_block(path: Path, original: Fingerprint) -> bool:
    """Whether any part of a file is as it was in the original."""
    pairs = zip(_blocks(path, original["size"]), original["blocks"], strict=False)
    return any(now == then for now, then in pairs)


def is_blank(path: Path) -> bool:
    """Whether a file holds nothing, or only zeros."""
    with path.open("rb") as file:
        return all(part.count(0) == len(part) for part in _parts(file, path.stat().st_size))


def _blocks(path: Path, size: int) -> Iterator[list[int]]:
    """Those that the file has in full. They start small, so that a short remnant has some."""
    step = max(size // _BLOCKS, 32)
    doubling = (2**power for power in range(5, step.bit_length()))
    edges, present = sorted({*doubling, *range(0, size, step), size}), path.stat().st_size
    with path.open("rb") as file:
        for start, stop in pairwise(edge for edge in edges if edge <= present):
            checksum = zeros = 0
            for part in _parts(file, stop - start):
                checksum, zeros = zlib.crc32(part, checksum), zeros + part.count(0)
            yield [checksum, zeros]


def _parts(file: BinaryIO, count: int) -> Iterator[bytes]:
    return (file.read(min(_READ_BYTES, count - at)) for at in range(0, count, _READ_BYTES))


def _ending(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 64, 0))
        return file.read().rstrip()[-2:].hex()
