"""Words that are written on a thing, which the grammar must not read: a sign that says "stop"."""

import re
from collections.abc import Iterator

from stages.kinds import kind_of, senses
from stages.language.lexicon.patterns import is_someone
from stages.language.lexicon.words import Word

WRITTEN = "It is written on the thing."
"""The reason of a word that stands for some writing, and which becomes a `Setting` at the end."""
_PLATE = "rmot does not read number plates. Say how the vehicle looks."
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_QUOTED = r"""(?<!\w)["']\w[^"]{0,60}?["'](?!\w)"""
_CAPITALS = r"(?-i:[A-Z][\w&'-]{2,}(?: (?:&|[A-Z][\w&'-]*)){0,5})"
_ENDS = r"on|in|at|and|or|that|which|who|with|near|next|behind|is|are|\w{3,}ing|parked"
_VAGUE = r"an?|the|his|her|its|their|no|some\w*|any\w*|nothing|text|words?|letters?|numbers?|by|as"
_PLAIN = rf"(?!(?:{_VAGUE}|{_ENDS})\b)[a-z][\w'-]*(?: (?!(?:{_ENDS})\b)[a-z][\w'-]*){{0,2}}?"
_LISTED = rf"(?:{_QUOTED}|{_CAPITALS})(?: or (?:{_QUOTED}|{_CAPITALS}))*"
_MARKED = rf"(?P<text>{_LISTED})"
_ANY = rf"(?P<text>{_LISTED}|(?:\d+|{_PLAIN})(?=\s*[,;.?!]|\W*$| (?:{_ENDS}|written)\b))"
_WHERE = (
    r" (?:on|across|along) (?:it|them|(?:the|its|his|her|their) (?:\w+ )?(?:side|back|front|rear|"
    r"roof|door|window|bonnet|chest|shirt|jacket|vest|top|cap|hat)s?)\b(?! of)"
)
_WITH = r"(?:(?P<without>without)|with|has|have|having)"
_OF_ANYTHING = [
    rf"{_WITH} the words? {_ANY}(?: written| printed)?(?:{_WHERE})?",
    rf"{_WITH} (?:the )?(?:text|letter\w+|slogan) {_MARKED}(?: written| printed)?(?:{_WHERE})?",
    rf"{_WITH} {_ANY} written(?:{_WHERE})?",
    rf"{_WITH} {_MARKED}(?:(?: printed| painted)?{_WHERE}| lettering| branding| livery)",
]
_OF_THE_LIFELESS = [
    rf"(?:says?|saying|reading(?= {_QUOTED})) {_MARKED}(?:{_WHERE})?",
    rf"(?:marked|labell?ed|branded|stamped|printed|emblazoned)(?: with)? {_MARKED}(?:{_WHERE})?",
    rf"(?:(?<=that )|(?<=which )|(?<=not )|(?<=n't ))(?:says?|reads?) {_ANY}(?:{_WHERE})?",
]
"""These are writing unless the noun before them is a person or an animal."""
_WITH_NOBODY_NAMED = [rf"(?:says?|saying|reading|marked|labell?ed) {_ANY}(?:{_WHERE})?"]
"""This is writing only if no earlier noun is: "a woman on a bench reading books" is none."""
_REGISTRATION = (
    r"\b(?:with (?:the |an? )?|whose )?(?:(?:number|licen[cs]e) )?(?:plate|registration|reg)"
    r"(?: number| plate)?(?: is| read\w*| (?:end|start|begin)\w*(?: in| with)?)? "
    r"(?=(?:(?-i:[A-Z]{1,3}) |[a-z]{1,3}-)?[a-z]*\d)\w+(?:-\w+)*"
    r"(?: (?:\w*\d\w*|(?-i:[A-Z]{2,3})|(?<=[a-z]{2}\d\d )[a-z]{3}(?=\W*$))\b)*"
)


def without_writing(sentence: str) -> tuple[str, dict[str, Word]]:
    """The sentence with a stand-in for each piece of writing, and the word for each stand-in.

    >>> text, words = without_writing("a sign that says Keep Left, on the left")
    >>> text, [word.text for word in words.values()]
    ('a sign that writing0, on the left', ['with the words keep left'])
    """
    sentence, words = sentence.translate(_STRAIGHT), dict[str, Word]()
    while found := next(_found(sentence), None):
        match, either = found
        own = {f"writing{len(words) + n}": word for n, word in enumerate(either)}
        lead, joint = ("not ", " and not ") if match.groupdict().get("without") else ("", " or ")
        sentence = sentence[: match.start()] + lead + joint.join(own) + sentence[match.end() :]
        words |= own
    return sentence, words


def _found(sentence: str) -> Iterator[tuple[re.Match[str], list[Word]]]:
    for match in re.finditer(_REGISTRATION, sentence, re.IGNORECASE):
        yield match, [Word(match[0].lower(), _PLATE)]
    if sentence.isupper() or sentence.istitle():  # Its capitals mark nothing.
        sentence = "".join(each.lower()[0] for each in sentence)
    for pattern in (*_OF_ANYTHING, *_OF_THE_LIFELESS, *_WITH_NOBODY_NAMED):
        for match in re.finditer(rf"\b{pattern}", sentence, re.IGNORECASE):
            lives = _lives(sentence[: match.start()])
            speakers = lives[-1:] if pattern in _OF_THE_LIFELESS else lives
            if lives and (pattern in _OF_ANYTHING or not any(speakers)):
                texts = re.findall(f"{_QUOTED}|{_CAPITALS}", match["text"]) or [match["text"]]
                yield match, list(map(_written, texts))


def _written(text: str) -> Word:
    text = " ".join(text.lower().strip("\"'").split())
    noun = "number" if text.isdigit() else "words" if " " in text else "word"
    return Word(f"with the {noun} {text}", WRITTEN)


def _lives(text: str) -> list[bool]:
    """For each noun or pronoun, whether it is a person or an animal, who may speak or read."""
    words = re.findall(r"[\w-]+", text.lower())
    anyone = [is_someone(Word(word)) for word in words]
    return [
        is_anyone or not kind_of(word).ancestors.isdisjoint(("person", "animal"))
        for word, is_anyone in zip(words, anyone, strict=True)
        if is_anyone or senses(word) or word.endswith("thing")
    ]
