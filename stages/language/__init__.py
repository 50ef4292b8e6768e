"""Reading a sentence into the tree of what it asks for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from schemas.hashing import hash_files, hash_value
from stages import kinds
from stages.language.foreign.translation import in_english
from stages.language.grammar.adjectives import is_colour
from stages.language.grammar.cursor import Cursor
from stages.language.grammar.guard import guarded
from stages.language.grammar.nominals import named
from stages.language.grammar.pronouns import with_it_named
from stages.language.grammar.subjects import main_clause_first, subjects, with_a_subject
from stages.language.lexicon import dictionary
from stages.language.lexicon.paraphrases import paraphrased
from stages.language.lexicon.requests import without_request
from stages.language.lexicon.tokens import tokens
from stages.language.lexicon.unknown_words import (
    brands,
    capitalised_names,
    checked_word,
    corrected,
    with_unjudged,
)
from stages.language.lexicon.words import Word
from stages.language.lexicon.writing import without_writing
from stages.language.spelling import spell
from stages.language.timeline import timeline_subjects
from stages.language.timeline.tagging import Place
from stages.language.tree import Query, rewritten, walk
from stages.models.hub import MINILM, PINNED
from stages.site import Site

__all__ = ["Query", "read", "revision", "spell", "walk"]


def read(
    sentences: Sequence[str], site: Site = Site(), reword: Callable[[str], str] = str
) -> list[Query]:
    """Read each sentence, which may name the site's zones and lines.

    `reword` puts a dataset's own wordings into plain English first.

    >>> spell(read(["the rde car that stops, then turns left"])[0])
    'the car: red, [stopping then turning left]; "rde" taken for "red"'
    """
    lines = {line.name for line in site.lines}
    places = [Place(name, tokens(name), name in lines) for name in (*site.names, *site.retired)]
    return [replace(_read(reword(text), places), sentence=text) for text in sentences]


def revision() -> str:
    """A hash of all that decides a reading: the grammar is as much data as the lexicon."""
    folder = Path(__file__).parent
    files = [file for ending in ("py", "toml", "txt") for file in folder.rglob(f"*.{ending}")]
    return hash_value(
        [hash_files(folder, files), dictionary.revision(), kinds.revision(), PINNED[MINILM]]
    )


def _read(sentence: str, places: list[Place]) -> Query:
    zone_words = {word for place in places for word in place.words}
    sentence, writing = without_writing(sentence)
    names = capitalised_names(sentence) - zone_words
    typed = tokens(sentence)
    whole = named(" ".join(sentence.lower().split()))
    is_coloured = len(typed) > 1 and is_colour(Cursor([*map(Word, typed)]), 0)
    if (
        whole.role == "thing"
        and whole.text == whole.noun
        and not (is_coloured or zone_words & {*typed})
    ):
        return Query(sentence, (whole.subject(),))  # A label that rmot gives, such as "lime".
    typos: dict[str, str] = {}
    if (words := in_english(typed, zone_words | {*writing})) is None or set(typed) <= names:
        runs = (typed[at : at + size] for size in (2, 3) for at in range(len(typed) - 1))
        kinds_words = {word for run in runs if kinds.senses(" ".join(run)) for word in run}
        kept = zone_words | names | brands(sentence) | kinds_words
        meant = {word: corrected(word) for word in typed if word not in kept}
        typos = {word: right for word, right in meant.items() if right != word}
        words = [
            Word(w) if w in kept - names else checked_word(typos.get(w, w), names) for w in typed
        ]
    words = [writing.get(word.text, word) for word in words]
    words = paraphrased(without_request(words, zone_words), zone_words)
    words = with_unjudged(words, zone_words)
    if not zone_words & {*typed}:  # There, "it" may be the place, and a name may be a verb.
        words = with_a_subject(with_it_named(words))
    found = timeline_subjects(words, places) or subjects(Cursor(main_clause_first(words)))
    return rewritten(Query(sentence, tuple(found), tuple(typos.items())), guarded)
