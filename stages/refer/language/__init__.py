"""Reading a sentence into the tree of what it asks for."""

from collections.abc import Sequence
from pathlib import Path

from schemas.hashing import hash_files, hash_value
from stages.common import kinds
from stages.common.models.hub import MINILM, PINNED
from stages.refer.language import dictionary
from stages.refer.language.cursor import Cursor
from stages.refer.language.patterns import longest
from stages.refer.language.spelling import spell
from stages.refer.language.subjects import subjects
from stages.refer.language.tokens import tokens
from stages.refer.language.translation import in_english
from stages.refer.language.tree import Query, to_json, walk
from stages.refer.language.typos import corrected, is_gibberish
from stages.refer.language.words import Word

__all__ = ["Query", "read", "revision", "spell", "to_json", "walk"]

_GIBBERISH = "It is not a word that rmot knows. Check its spelling, or say it in English."


def read(sentences: Sequence[str], zones: Sequence[str] = ()) -> list[Query]:
    """Read each sentence. `zones` are the names of a site's zones and lines.

    >>> spell(read(["the rde car that stops, then turns left"])[0])
    'the car: red, [stopping then turning left]; "rde" taken for "red"'
    """
    named = [(name, tokens(name)) for name in zones]
    return [_read(sentence, named) for sentence in sentences]


def revision() -> str:
    """A hash of all the data that decides a reading."""
    folder = Path(__file__).parent
    files = [*folder.glob("*/*.toml"), *folder.glob("*/*.txt")]
    return hash_value(
        [hash_files(folder, files), dictionary.revision(), kinds.revision(), PINNED[MINILM]]
    )


def _read(sentence: str, zones: list[tuple[str, list[str]]]) -> Query:
    own = {word for _, words in zones for word in words}
    typed = tokens(sentence)
    slips: dict[str, str] = {}
    if (words := in_english(typed, own)) is None:
        slips = {
            word: meant for word in typed if word not in own and (meant := corrected(word)) != word
        }
        typed = [slips.get(word, word) for word in typed]
        words = [Word(w, _GIBBERISH * (w not in own and is_gibberish(w))) for w in typed]
    return Query(
        sentence, tuple(subjects(Cursor(_marked(words, own), zones))), tuple(slips.items())
    )


def _marked(words: list[Word], own: set[str]) -> list[Word]:
    """With each idiom that cannot be judged made one word, which carries the reason."""
    marked, at = [], 0
    while at < len(words):
        reason, end = longest("unjudged", words, at) or ("", 0)
        if (
            end
            and words[end - 1].text not in own
            and not kinds.senses(
                " ".join(w.text for w in words[at : end + 1]) if end < len(words) else ""
            )
        ):
            marked.append(Word(" ".join(word.text for word in words[at:end]), reason))
            at = end
        else:
            marked.append(words[at])
            at += 1
    return marked
