"""The words in which a leaf is put to a model that answers yes or no."""

from stages.judge.captions import with_article
from stages.judge.evidence import Question
from stages.judge.nouns import ANYTHING, kind_named, noun_caption, own_caption
from stages.language import tree


def noun(word: str, leaf: str) -> Question | None:
    if word in (ANYTHING, "person"):
        return None
    topic = leaf if leaf in ("named", "sex") else "noun"
    return Question(topic, f"is this {with_article(noun_caption(word))}?")


def whole(subject: tree.Subject) -> Question | None:
    """About all that a picture shows of a subject, if that is more than its noun."""
    if not (caption := own_caption(subject)):
        return None
    return Question("whole", f"is this {with_article(caption)}?")


def anywhere(subject: tree.Subject) -> str:
    """About a whole frame."""
    return f"is there {with_article(own_caption(subject) or noun_caption(subject.noun))}?"


def quality(word: str, actor: str, part: tree.Has | None, topic: str, words: str) -> Question:
    """A colour or a look. One of a part is asked together with the part."""
    if part:
        return having(word, actor, part)
    dressed = topic == "colour" and _who(word, actor) == "person"
    return state(word, actor, topic, f"wearing {words}" if dressed else words)


def state(word: str, actor: str, topic: str, words: str) -> Question:
    return Question(topic, f"is the {_who(word, actor)} {words}?")


def having(word: str, actor: str, part: tree.Has) -> Question:
    looks = [c.words for c in part.thing.conditions if isinstance(c, tree.Look)]
    hues = [c.hue for c in part.thing.conditions if isinstance(c, tree.Colour)]
    colours = " and ".join(hue for hue in hues if hue not in " ".join(looks))
    thing = with_article(" ".join(filter(None, [*looks, colours, noun_caption(part.thing.noun)])))
    if part.how == "with":
        return Question("has", f"does the {_who(word, actor)} have {thing}?")
    return state(word, actor, "has", f"{part.how} {thing}")


def _who(word: str, actor: str) -> str:
    """By the sentence's own noun, unless that says nothing or names a sort of person."""
    kind = kind_named(word)
    if word == ANYTHING:
        return actor
    return "person" if kind and kind.coco == "person" else noun_caption(word)
