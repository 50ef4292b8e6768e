"""A quick guess at how well a video fits a sentence. It only sets the order of judging."""

from functools import cache

import numpy as np

from stages.common.boxes import Array
from stages.common.kinds import kind_of
from stages.common.models.encoders import SIGLIP_BIAS, SIGLIP_SCALE, embed_captions
from stages.common.models.vocabulary import photo_of
from stages.refer.judging.captions import bare
from stages.refer.judging.evidence import log_sigmoid
from stages.refer.judging.nouns import ANYTHING, kind_named, noun_caption
from stages.refer.language import Query, tree
from stages.search.index import MEASURES, Index


def promise(index: Index, query: Query) -> float:
    if not len(index):
        return -np.inf
    return max(float(_guess(index, subject).max()) for subject in query.subjects)


def _guess(index: Index, subject: tree.Subject) -> Array:
    whole, noun, general = (SIGLIP_SCALE * index.cosines(_captions(subject)) + SIGLIP_BIAS).T
    labels = index.table["label"].chunk(0).dictionary_encode("encode")
    by_label = [_kinship(label, subject.noun) for label in labels.dictionary.to_pylist()]
    kinship = np.array(by_label)[labels.indices.to_numpy()]
    guess = log_sigmoid(np.choose(kinship, [noun / 2 - 1, noun - general, noun / 4 + 4]))
    guess += log_sigmoid((whole - noun) / 2 - 1) + 0.3 * index["salience"].clip(max=-1)
    for condition in filter(MEASURES.__contains__, subject.conditions):
        guess += log_sigmoid(index["measures"][:, MEASURES.index(condition)] / np.float32(2))
    return guess


@cache
def _captions(subject: tree.Subject) -> Array:
    """Of the whole phrase, of its noun, and of what the detector would call that."""
    noun, kind = noun_caption(subject.noun), kind_named(subject.noun)
    general = noun_caption(kind.coco) if kind and kind.coco else "object"
    return embed_captions(
        [photo_of(text) for text in (bare(subject.caption) or noun, noun, general)]
    )


@cache
def _kinship(label: str | None, noun: str) -> int:
    """2 if the label says that it is one, and 1 if it leaves that open."""
    wanted, kind = kind_named(noun), kind_of(label)
    if noun in (ANYTHING, label) or (wanted and wanted.name in kind.ancestors):
        return 2
    return int(bool(wanted and kind.name in wanted.ancestors - {ANYTHING}))
