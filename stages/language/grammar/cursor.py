"""A position among a sentence's words: the idiom there, and the role that the word may have."""

import json
import re
from collections.abc import Sequence

from stages.kinds import Kind
from stages.language import tree
from stages.language.lexicon.patterns import longest
from stages.language.lexicon.words import END, Word

_FUNCTION_WORDS = (
    "joints", "operators.not", "operators.never", "words.auxiliary", "words.relative",
    "words.pronoun", "words.article", "words.preposition", "words.whose", "words.idle",
    "words.object",
)  # fmt: skip
_OBJECT_STARTS = ("his", "her", "its", "their", "the", "a", "an", "one", "both")
PLAIN_PEOPLE = ("person", "man", "woman", "guy", "lady", "boy", "girl")
"""These seldom describe a noun that follows, as "pedestrian" and "baby" do."""
LIKELY_VERB, POSSIBLE_VERB = 0.45, 0.15
"""Thresholds of `Entry.verb_share`: "stretch" is above the first, and "bowl" just above the
second."""


class Cursor:
    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.at = 0
        self._found: dict[tuple[str, int], tuple[str, int]] = {}

    def __getitem__(self, at: int) -> Word:
        return self.words[at] if 0 <= at < len(self.words) else END

    @property
    def word(self) -> Word:
        return self[self.at]

    @property
    def next(self) -> Word:
        return self[self.at + 1]

    @property
    def done(self) -> bool:
        return self.at >= len(self.words)

    def _find(self, table: str, at: int | None) -> tuple[str, int]:
        key = table, self.at if at is None else at
        if key not in self._found:
            self._found[key] = longest(table, self.words, key[1]) or ("", 0)
        return self._found[key]

    def end(self, table: str, at: int | None = None) -> int:
        """Where a table's idiom ends, here or at `at`. It is 0 if there is none."""
        return self._find(table, at)[1]

    def meaning(self, table: str, at: int | None = None) -> str:
        return self._find(table, at)[0]

    def has(self, *tables: str, at: int | None = None) -> bool:
        """Whether an idiom of any of the tables begins here, or at `at`."""
        return any(self.end(table, at) for table in tables)

    def take(self, table: str) -> str:
        """Step over a table's idiom, if there is one here, and give its meaning."""
        meaning, end = self._find(table, None)
        self.at = end or self.at
        return meaning

    def skip(self, *tables: str) -> None:
        while any(self.take(table) for table in tables):
            pass

    def step(self) -> Word:
        self.at += 1
        return self[self.at - 1]

    def since(self, start: int) -> str:
        """The words from `start` up to here."""
        text = " ".join(word.text for word in self.words[start : self.at])
        return re.sub(r" ('s|,)", r"\1", text)

    def unjudged(self, start: int) -> list[tree.Unjudged]:
        """An `Unjudged` for each word since `start` that no model can be asked about."""
        words = self.words[start : self.at]
        return [tree.Unjudged(word.text, word.reason) for word in words if word.reason]


def conditions_for(meaning: str) -> list[tree.Condition]:
    """The conditions that a key of a table stands for.

    >>> conditions_for("Place: far + Rank: first, 2, 2")
    [Place(where='far'), Rank(by='first', first=2, last=2)]
    """
    return [_node(part) for part in meaning.split(" + ") if part != "nothing"]


def _node(text: str) -> tree.Condition:
    name, _, values = text.partition(": ")
    if ": " in values:
        return getattr(tree, name)(_node(values))
    literal = r"[\d.]+|true|false|null"
    parsed = [json.loads(v) if re.fullmatch(literal, v) else v for v in values.split(", ")]
    return getattr(tree, name)(*parsed)


def is_a(kind: Kind | None, *names: str) -> bool:
    return kind is not None and not kind.ancestors.isdisjoint(names)


def is_mover(kind: Kind | None) -> bool:
    """Whether it is a person, an animal or a vehicle."""
    return is_a(kind, "person", "animal", "vehicle") and kind is not None and kind.role == "thing"


def is_content_word(cursor: Cursor, at: int) -> bool:
    """Whether the word is a noun, verb, adjective or adverb, and not a function word."""
    word = cursor[at]
    if word.text in ("can", "round") and cursor.has("words.article", at=at - 1):
        return True
    is_function = word.text in ("i", "we", "without") or cursor.has(*_FUNCTION_WORDS, at=at)
    return not (word.reason or is_function)


def is_known_verb(cursor: Cursor, at: int) -> bool:
    return cursor[at].is_verb and cursor.has("verbs", "phrases", "links", at=at)


def is_adjective_verb(cursor: Cursor, at: int) -> bool:
    """Whether an adjective is a verb here, as in "lower its head"."""
    is_both = cursor[at].text in ("lower", "close", "open", "clean", "empty", "dry")
    return is_both and cursor[at + 1].text in _OBJECT_STARTS


def is_infinitive(cursor: Cursor) -> bool:
    """Whether "to" is here as in "stops to look"."""
    verb = cursor.next
    if cursor.word.text != "to" or not verb.can_be("VB") or cursor.has("phrases"):
        return False
    likely = not verb.senses or verb.entry.verb_share > POSSIBLE_VERB or takes_object(cursor)
    return (
        likely
        and is_content_word(cursor, cursor.at + 1)
        and not cursor.has("adjectives", at=cursor.at + 1)
    )


def takes_object(cursor: Cursor) -> bool:
    """Whether "to" is here as in "to block the shot", where what follows can only be a verb."""
    has_object = cursor[cursor.at + 2].text in (*_OBJECT_STARTS[:-2], "it", "him", "them")
    return cursor.word.text == "to" and cursor.next.can_be("VB") and has_object


def is_verb_after(cursor: Cursor, at: int, kind: Kind | None, plural: bool) -> bool:
    """Whether the word after a noun says what it does: "dog walks", but not "dog bowls"."""
    word = cursor[at]
    if not word.is_verb:
        return False
    if not word.is_noun or (word.can_be("VBG", "VBN", "VBD") and not word.senses):
        return True
    if cursor.has("words.article", "words.object", at=at + 1) and cursor[at + 1].text != "that":
        return True
    if word.can_be("VBG"):
        return is_mover(kind) or is_known_verb(cursor, at)
    if not word.can_be("VBZ"):
        if is_a(kind, "person") and word.entry.verb_share > POSSIBLE_VERB and cursor[at + 1].senses:
            return True  # "Man play football".
        if cursor[at - 1].text in PLAIN_PEOPLE and not word.senses:
            return True  # "Person exercise on the grass".
        likely = is_known_verb(cursor, at) or word.entry.verb_share > LIKELY_VERB
        return not word.senses and (plural or (is_mover(kind) and likely))
    if is_known_verb(cursor, at) or cursor[at - 2].text in ("a", "an", "this", "that"):
        return True
    if is_a(kind, "person") and not word.senses:
        return True
    if word.senses and not (
        is_mover(kind) and cursor.has("words.article", "adjectives", at=at - 2)
    ):
        return False
    return word.entry.verb_share > (POSSIBLE_VERB if is_mover(kind) else LIKELY_VERB)
