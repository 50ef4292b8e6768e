"""The idioms in `english/`, and finding them among words.

Each table maps a meaning to patterns, separated by "|". A pattern is a row of slots:

    left/right    either word          turn~    any form of the verb
    the?          may be absent        #        a number; "#:#" is a time such as 14:30
    <view>        one of `[parts]`     *        the rest of the clause
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stages.language.lexicon.words import Word

FOLDER = Path(__file__).with_name("english")
_CLAUSE_ENDS = (",", ";", "and", "or", "but", "then")


class Slot(NamedTuple):
    keys: frozenset[str]
    parts: tuple[str, ...]
    optional: bool


Pattern = tuple[Slot, ...]


def longest(table: str, words: Sequence[Word], start: int) -> tuple[str, int] | None:
    """The meaning and the end of a table's longest idiom at `start`. The earlier wins a tie.

    The table "words.idle" is the entry `idle` of the table `words`, alone.
    """
    if not 0 <= start < len(words):
        return None
    index = _index(table)
    found = [
        (end, -order, meaning)
        for key in words[start].keys
        for order, meaning, pattern in index.get(key, ())
        for end in _ends(pattern, words, start)
    ]
    return (max(found)[2], max(found)[0]) if found else None


@cache
def vocabulary() -> frozenset[str]:
    """Every word in an idiom that rmot understands. A verb is there in its plain form."""
    texts = [
        text for name, table in _tables().items() if name != "unjudged" for text in table.values()
    ]
    return frozenset(re.findall(r"[a-z'-]+", re.sub(r"<\w+>", "", " ".join(texts))))


def _ends(pattern: Pattern, words: Sequence[Word], start: int) -> set[int]:
    ends = {start}
    for slot in pattern:
        after = {end for at in ends if at < len(words) for end in _slot_ends(slot, words, at)}
        if not (ends := after | ends if slot.optional else after):
            break
    return ends


def _slot_ends(slot: Slot, words: Sequence[Word], at: int) -> set[int]:
    if "*" in slot.keys:
        later = range(at + 1, len(words))
        return {next((end for end in later if words[end].text in _CLAUSE_ENDS), len(words))}
    ends = {at + 1} if slot.keys & words[at].keys else set()
    for part in slot.parts:
        if words[at].keys & _part_starts(part):
            ends.update(*(_ends(pattern, words, at) for pattern in _part(part)))
    return ends


@cache
def _tables() -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    for file in sorted(FOLDER.glob("*.toml")):
        for name, table in tomllib.loads(file.read_text("utf-8")).items():
            tables[name] |= table
    return dict(tables)


@cache
def _slot(text: str) -> Slot:
    choices = text.removesuffix("?").split("/")
    parts = tuple(choice[1:-1] for choice in choices if choice.startswith("<"))
    return Slot(frozenset(c for c in choices if not c.startswith("<")), parts, text.endswith("?"))


def _patterns(text: str) -> list[Pattern]:
    return [tuple(map(_slot, pattern.split())) for pattern in text.split("|")]


@cache
def _part(name: str) -> list[Pattern]:
    return _patterns(_tables()["parts"][name])


@cache
def _part_starts(name: str) -> frozenset[str]:
    return frozenset().union(*map(_starts, _part(name)))


def _starts(pattern: Pattern) -> set[str]:
    """The keys with which a pattern can begin."""
    starts: set[str] = set()
    for slot in pattern:
        starts.update(slot.keys, *map(_part_starts, slot.parts))
        if not slot.optional:
            break
    return starts


@cache
def _index(table: str) -> dict[str, list[tuple[int, str, Pattern]]]:
    name, _, only = table.partition(".")
    index = defaultdict(list)
    for order, (meaning, text) in enumerate(_tables()[name].items()):
        for pattern in _patterns(text) if only in ("", meaning) else ():
            for key in _starts(pattern):
                index[key].append((order, meaning, pattern))
    return index


def is_someone(word: Word) -> bool:
    """Whether it is a pronoun for a person."""
    return (longest("pronouns", [word], 0) or ("", 0))[0].startswith("person")
