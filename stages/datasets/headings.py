"""The names that other programs give the columns of a file of boxes."""

import re

from stages.datasets.rows import heading

_BOX = "(?:bb|b?box|boundingbox|det)?"
_PIXELS = "(?:px|pixels?)?"
_OF = "(?:det|detection|object|obj|instance|pred|predicted|b?box)?"
_NUMBER = "(?:id|idx|index|number|num|no|nr)"
_CLASS = "(?:class|cls|category|cat|label|type|species|klasse|classe|clase)"


def _edge(*names: str) -> list[str]:
    return [f"{_BOX}(?:{name}){_PIXELS}" for name in names]


_HEADINGS = {
    "frame": ["frame", f"frame{_NUMBER}", "frames|framecount", f"(?:image|img){_NUMBER}"],
    "id": [
        f"track(?:er|ing|let)?{_NUMBER}",
        "track|identity",
        "(?:object|obj|instance|target|person|animal|vehicle)id",
        "id",
    ],
    "x1": _edge("x1", "left|xmin|minx|xtl|xleft|topleftx", "x"),
    "y1": _edge("y1", "top|ymin|miny|ytl|ytop|toplefty", "y"),
    "x2": _edge("x2", "right|xmax|maxx|xbr|xright|bottomrightx"),
    "y2": _edge("y2", "bottom|ymax|maxy|ybr|ybottom|bottomrighty"),
    "width": ["(?:bb|b?box)w(?:idth)?", *_edge("width", "w")],
    "height": ["(?:bb|b?box)h(?:eight)?", *_edge("height", "h")],
    "centre x": _edge("xc|cx|xcent(?:er|re)|cent(?:er|re)x"),
    "centre y": _edge("yc|cy|ycent(?:er|re)|cent(?:er|re)y"),
    "score": [
        "scores?",
        "conf|confidence",
        f"{_OF}(?:class|cls|track)?(?:(?:conf|confidence)?score|conf|confidence|prob|probability)",
        "likelihood|konfidenz|confiance|confianza",
    ],
    "label": ["label", f"{_OF}{_CLASS}(?:name|label)", "type", f"{_OF}(?:name|label|type)"],
    "class": [
        f"{_OF}{_CLASS}{_NUMBER}",
        f"{_OF}(?:class|cls|category|species|klasse|classe|clase)",
    ],
    "truncation": ["truncation|truncated"],
    "occlusion": ["occlusion|occluded"],
    "rotation": ["rotation"],
}
"""Patterns for the `heading` of each column, the surest first."""


def named_columns(header: list[str]) -> dict[str, list[int]]:
    """For each column that a header names, the places that have its surest name."""
    found = [heading(name) for name in header]
    if "z" in found:  # An x and a y just before it are a place in the world.
        world = range(found.index("z") - 2, found.index("z"))
        found = ["" if n in world and name in ("x", "y") else name for n, name in enumerate(found)]
    named = {}
    for column, patterns in _HEADINGS.items():
        places = ([n for n, name in enumerate(found) if re.fullmatch(p, name)] for p in patterns)
        if surest := next(filter(None, places), None):
            named[column] = surest
    return named
