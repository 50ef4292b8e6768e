"""The contact sheet: what goes on which page."""

from dataclasses import dataclass, field

from stages.render.matches import Match

ROWS = 12
"""On one page. A sentence with no match takes a third of one."""


@dataclass
class Section:
    """The part of a sentence's matches that is on one page."""

    query: str | None
    total: int
    matches: list[Match] = field(default_factory=list)


def paginate(sentences: list[str], matches: list[Match]) -> list[list[Section]]:
    by_query: dict[str | None, list[Match]] = {sentence: [] for sentence in sentences}
    for match in matches:
        by_query.setdefault(match.query, []).append(match)
    pages: list[list[Section]] = [[]]
    thirds = 0
    for query, own in by_query.items():
        for place in range(max(len(own), 1)):
            if thirds >= 3 * ROWS:
                pages.append([])
                thirds = 0
            if not place or not pages[-1]:
                pages[-1].append(Section(query, len(own)))
            pages[-1][-1].matches += own[place : place + 1]
            thirds += 3 if own else 1
    return pages
