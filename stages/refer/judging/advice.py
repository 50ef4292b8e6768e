"""Telling the user why a sentence cannot match: no box for its kind of thing, or no pictures."""

from collections.abc import Iterator, Sequence

from schemas.facts import Facts
from stages.common.progress import log
from stages.refer.language.nouns import GARMENTS, Noun, nouns
from stages.refer.language.phrases import Item, Phrase
from stages.refer.survey import Survey


def advise_on_looks(survey: Survey, readings: Sequence[list[Phrase]]) -> None:
    items = [item for phrases in readings for phrase in phrases for item in _walk(phrase)]
    unseen = survey.labels and not len(survey.views)
    if unseen and any(item.is_colour or item.tag == "look" for item in items):
        log.warning(
            "Colours and looks need pictures, and these boxes have none. Import them with --video."
        )


def advise_on_kinds(
    survey: Survey, sentences: Sequence[str], readings: Sequence[list[Phrase]]
) -> None:
    labels, told = [label or "object" for label in survey.labels], set()
    for sentence, phrases in zip(sentences, readings, strict=True):
        for item in (item for phrase in phrases for item in _walk(phrase)):
            if not item.noun or item.noun in told or _among(item.noun, labels):
                continue
            told.add(item.noun)
            _warn_if_unsought(survey.facts, sentence, item.noun)


def _warn_if_unsought(facts: Facts, sentence: str, wanted: Noun) -> None:
    if (
        facts.get("vocabulary")
        and not facts.get("open_vocabulary")
        and not _among(wanted, facts["vocabulary"])
    ):
        log.warning(
            '"%s": the detector was never taught "%s", and boxes one only by mistake. Detect again '
            'with `--model siglip-boxes --classes "%s"`, or with another open-vocabulary model.',
            *(sentence, wanted.name, wanted.name),
        )
    elif facts.get("classes") and not _among(wanted, facts["classes"]):
        log.warning(
            '"%s": --classes left out "%s". Detect again with it among them.', sentence, wanted.name
        )


def _among(wanted: Noun, names: Sequence[str]) -> bool:
    if wanted.role in (*GARMENTS, "anything"):
        return True
    return any(wanted.covers(known) or wanted.kinds & known.kinds for known in nouns(names))


def _walk(phrase: Phrase) -> Iterator[Item]:
    for item in (item for demand in phrase.demands for item in demand):
        yield item
        if item.other:
            # What is held or worn is also looked for in the holder's own crop.
            yield from (each for each in _walk(item.other) if item.tag != "with" or not each.noun)
