"""Numbers as programs and spreadsheets write them, in any locale."""

import re
import unicodedata
from collections.abc import Iterable

_PLAIN = str.maketrans({"−": "-", "\u2019": "'", " ": "'"})
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,'])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""1.035 is about one in Britain, and about a thousand in Germany."""
_DECIMAL = re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:([.,'])\d{3})+)(?!\1)([.,])\d+(?:[eE].*|%)?")
_MAJORITY = 4


def number(cell: str, mark: str | None = None) -> float:
    """The number in a cell, or NaN. An ambiguous mark is decimal, unless `mark` is the other.

    >>> number("1.300,5"), number("1,035", "."), number("1,035", ","), number("91 %")
    (1300.5, 1035.0, 1.035, 0.91)
    """
    bare = cell.strip().removesuffix("%").rstrip()
    text = _plain(bare)
    doubt = AMBIGUOUS.fullmatch(text)
    if (not doubt or mark not in (None, doubt[1])) and (parts := _GROUPED.fullmatch(text)):
        text = f"{parts[1].replace(parts[2], '')}.{parts[3] or 0}"
    try:
        return float(text.replace(",", ".")) / (1 if bare == cell.strip() else 100)
    except ValueError:
        return float("nan")


def decimal_mark(batches: Iterable[Iterable[list[str]]]) -> str | None:
    """A file's decimal mark, from the first batch of its rows that shows one; or None."""
    for rows in batches:
        marks: list[str] = []
        for cells in rows:
            found = list(filter(None, (_DECIMAL.fullmatch(_plain(cell)) for cell in cells)))
            # A whole box in thousands is far less likely than one with three decimals.
            marks += (m[2] for m in found if len(found) >= 4 or not AMBIGUOUS.fullmatch(m[0]))
        if marks:
            leads = (m for m in ".," if marks.count(m) > _MAJORITY * (len(marks) - marks.count(m)))
            return next(leads, None)
    return None


def mark_of_integers(cells: Iterable[str]) -> str | None:
    """The decimal mark that whole numbers imply: 1,200 can only be one if its comma groups."""
    doubts = filter(None, (AMBIGUOUS.fullmatch(_plain(cell)) for cell in cells))
    return next((",.".replace(m[1], "") for m in doubts if not m[0].endswith("000")), None)


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().translate(_PLAIN)
