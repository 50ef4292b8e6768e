"""Reading a sentence into parts to score: nouns, looks, places, motions, relations."""

from collections.abc import Sequence
from dataclasses import replace

from stages.refer.language.clauses import clauses
from stages.refer.language.nouns import Noun, anchor_embeddings, anchors, nouns_in
from stages.refer.language.phrases import Item, Phrase, phrase
from stages.refer.language.tagger import FILLER, Tagged, tag
from stages.refer.language.translation import in_english


def read(sentences: Sequence[str]) -> list[list[Phrase]]:
    """The phrases of each sentence. An object that fits any of them fits the sentence."""
    anchor_embeddings()  # Slow once for each user: with the first sentence, not some later one.
    readings = []
    for tagged in tag(sentences):
        phrases = [phrase(clause) for clause in clauses(_items(tagged), tagged.head_final)]
        # Words that ask for nothing known may still name something that SigLIP knows.
        whole = Item("noun", tagged.text, Noun(tagged.text, "untaught"))
        readings.append([each for each in phrases if each.demands] or [phrase([whole])])
    return readings


def _items(tagged: Tagged) -> list[Item]:
    items: list[Item] = []
    for span in tagged.spans:
        open_ended = span.tag in ("noun", "look")
        words = in_english(tagged, span) if tagged.foreign and open_ended else span.words
        if span.tag == "noun" and tagged.foreign and words == span.words:
            items.append(Item("noun", words, anchors().get(words, Noun(words, "untaught"))))
        elif span.tag == "noun":
            items += [Item("noun", *found) for found in nouns_in(words)]
        elif span.tag == "with" and tagged.foreign:
            items.append(Item("with", "with"))
        elif span.tag != FILLER:
            items.append(Item(span.tag, words))
        elif items:
            items[-1] = replace(items[-1], apart=True)
            if "," in span.words or ";" in span.words:
                items.append(Item("and", ",", apart=span.words[-1] not in ",;"))
    return items
