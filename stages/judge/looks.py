"""What pictures of tracks say of a caption, as features for the fitted leaves."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from schemas.tables import BOX
from stages.common.boxes import Array
from stages.description.colours import COLOURS, ZONES, is_colourless, unpack_colours
from stages.description.description import EMBEDDING, JPEG, Description
from stages.description.naming import CLEAR_PIXELS, trust_in
from stages.description.views import REGION, embed_stored_views, embed_views
from stages.judge.captions import Bearer
from stages.judge.evidence import Features
from stages.language.tree import Hue
from stages.models.embedder import EmbeddingSpace
from stages.models.encoders import to_bytes
from stages.models.kind_space import kind_space, log_sum
from stages.models.vocabulary import photo_of

_LARGEST_MARGIN = 8.0
"""Logits. Beyond this a margin says no more."""
_SYNONYM = 0.96
"""A rival whose text has this cosine with a caption says the same thing."""
_SHADES = {"light": ("white", "silver", "yellow", "pink"), "dark": ("black", "brown", "purple")}
_NEAREST_COLOURS = {
    shade: colours.split()
    for colours, shades in {
        "blue black": "navy indigo",
        "blue green": "turquoise teal cyan aqua",
        "blue": "azure cobalt",
        "purple pink": "violet lilac lavender mauve magenta fuchsia",
        "red brown purple": "maroon burgundy",
        "red": "crimson scarlet cherry",
        "white yellow": "cream ivory",
        "brown yellow white": "beige tan khaki",
        "yellow orange": "gold golden amber mustard",
        "orange brown": "bronze copper ginger",
        "green yellow": "lime olive mint",
        "grey black": "charcoal ebony",
    }.items()
    for shade in shades.split()
}
_NO_RIVALS = {
    "silver": ("grey",),
    "grey": ("silver",),
    "light": ("grey",),
    "dark": ("grey", "blue"),
}


class Looks:
    """A video's appearance features. `tracks` are rows of the description, and must be `seen`.

    Args:
        known: The values of some of its cached properties, which a search's index keeps.
    """

    def __init__(self, description: Description, **known: Array) -> None:
        self.description = description
        vars(self).update(known)

    @property
    def space(self) -> EmbeddingSpace:
        return self.description.space

    @cached_property
    def owners(self) -> Array:
        """Each view's track."""
        ids = self.description.views["track_id"].to_numpy()
        return self.description.track_ids.searchsorted(ids)

    @cached_property
    def frames(self) -> Array:
        return self.description.views["frame"].to_numpy()

    @cached_property
    def _weights(self) -> Array:
        return np.minimum(self.description.views["clarity"].to_numpy(), CLEAR_PIXELS) + 1

    @cached_property
    def _stored(self) -> Array:
        return np.flatnonzero(self.description.views[EMBEDDING].is_valid().to_numpy())

    @cached_property
    def seen(self) -> Array:
        """Whether each track has an embedded view."""
        return np.isin(np.arange(len(self.description.tracks)), self.owners[self._stored])

    @cached_property
    def clarity(self) -> Array:
        """From 0 to 1: how far a track's best picture can be trusted, by its size."""
        clarity = np.zeros(len(self.seen))
        np.maximum.at(clarity, self.owners, trust_in(self.description.views))
        return clarity

    @cached_property
    def codes(self) -> Array:
        """The mean embedding of each track's best views, as signed bytes."""
        sums, rows = np.zeros((len(self.seen), self.space.width), np.float32), self._stored
        for part in np.array_split(rows, len(rows) // 1024 + 1):
            weighted = self._weights[part, None] * self.description.embeddings(part)
            np.add.at(sums, self.owners[part], weighted)
        return to_bytes(sums)

    @cached_property
    def pooled(self) -> Array:
        """(tracks, width): `codes`, scaled to unit length."""
        pooled = self.codes.astype(np.float32)
        pooled *= 1 / np.sqrt(np.vecdot(pooled, pooled) + 1e-9)[:, None]
        return pooled

    def of(self, tracks: Array) -> Array:
        """The embeddings of some tracks, in ascending order. All of them need no copy."""
        return self.pooled if len(tracks) == len(self.seen) else self.pooled[tracks]

    @cached_property
    def kind_sums(self) -> Array:
        return kind_space(self.space).block_sums(self.pooled)

    @cached_property
    def colours(self) -> Array:
        """(tracks, zones, colours): each colour's share of the pixels."""
        sums = np.zeros((len(self.seen), len(ZONES), len(COLOURS)), np.float32)
        shares = unpack_colours(self.description.views["colours"])
        np.add.at(sums, self.owners, self._weights[:, None, None] * shares)
        return (sums / np.maximum(sums.sum(2, keepdims=True), 1e-9)).astype(np.float16)

    @cached_property
    def colourless(self) -> Array:
        """For each window, whether the whole frame that is nearest in time is in shades of grey."""
        stills = [
            (frame, is_colourless(jpeg))
            for part in self.description.still_parts()
            for frame, jpeg in zip(part["frame"].to_pylist(), part[JPEG].to_pylist(), strict=True)
            if jpeg
        ]
        frames, greys = np.transpose(sorted(stills) or [(0, False)])
        return np.interp(self.description.windows.middles, frames, greys) > 0.5

    def logits(self, tracks: Array, captions: Sequence[str]) -> Array:
        return caption_logits(self.space, self.of(tracks), captions)

    def contrast(
        self, tracks: Array, caption: str, plain: str, rivals: Sequence[str] = ()
    ) -> Features:
        """A caption against a plainer one, against its rivals, and against the other tracks."""
        found = margins(self.space, self.of(tracks), caption, plain, rivals)
        return self.trusted(tracks, found | {"standing": standing(found["gain"])})

    def trusted(self, tracks: Array, found: Features) -> Features:
        """Each feature clipped, and a copy that is weighted by how blurred the track is."""
        clarity = self.clarity[tracks]
        clipped = {
            name: values.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN) for name, values in found.items()
        }
        blurred = {f"{name}, blurred": values * (1 - clarity) for name, values in clipped.items()}
        return clipped | blurred | {"blurred": 1 - clarity}

    def colour(self, tracks: Array, bearer: Bearer, hue: Hue, named: Sequence[Hue]) -> Features:
        """No colour that is `named` with it is its rival: "black and white" has both."""
        wanted = np.isin(COLOURS, _SHADES.get(hue, hue))
        rivals = ~wanted & ~np.isin(COLOURS, _NO_RIVALS.get(hue, ()))
        beside = np.isin(COLOURS, named) & rivals
        each = self.logits(tracks, bearer.colour_captions())
        lead = each[:, wanted].max(1) - each[:, rivals & ~beside].max(1)
        shares = self.colours[tracks, list(ZONES).index(bearer.zone)].astype(np.float32)
        share = np.sqrt(shares[:, wanted].sum(1) + shares[:, ~wanted & ~rivals].sum(1) / 2)
        share *= np.sqrt(1 + beside.sum())
        neutral = hue in ("black", "white", "grey", "silver", "light", "dark")
        found = {
            "lead": lead,
            "gain": each[:, wanted].max(1) - each.mean(1),
            "standing": standing(lead),
        }
        if bearer.part and not bearer.is_garment:
            own = margins(self.space, self.of(tracks), bearer.caption(hue), bearer.caption())
            found["own gain"] = own["gain"]
        found["neutral pixels" if neutral else "vivid pixels"] = 6 * (share - 0.4)
        flags = {hue: 1.0, "one of several": float(beside.any())}
        return self.trusted(tracks, found) | {n: np.full(len(tracks), v) for n, v in flags.items()}

    def shade(self, tracks: Array, bearer: Bearer, word: str) -> Features:
        """If a word is a shade, as "navy" is, what speaks for the plain colours nearest to it."""
        if word not in _NEAREST_COLOURS:
            return {}
        wanted = np.isin(COLOURS, _NEAREST_COLOURS[word])
        each = self.logits(tracks, bearer.colour_captions())
        shares = self.colours[tracks, list(ZONES).index(bearer.zone)].astype(np.float32)
        return {
            "shade": np.ones(len(tracks)),
            "shade's lead": (each[:, wanted].max(1) - each[:, ~wanted].max(1)).clip(-4, 4),
            "shade's pixels": 6 * (np.sqrt(shares[:, wanted].sum(1)) - 0.5),
        }

    def whole_frames(self, tracks: Array) -> Array:
        """The embeddings of the stills that are nearest in time to some tracks."""
        description = self.description
        jpegs = description.stills_near(
            [self.frames[self.owners == each].mean() for each in tracks]
        )
        if not jpegs:
            return np.empty((0, self.space.width), np.float32)
        whole = {name: [n % 4 // 2] * len(jpegs) for n, name in enumerate((*BOX, *REGION))}
        embeddings = embed_views(self.space, description.folder, pa.table(whole), jpegs)
        return embeddings[embeddings.any(1)]

    def every_view(self, tracks: Array, closely: Array) -> tuple[Array, Array]:
        """Views and their embeddings: all of the tracks to see `closely`, the best of the rest."""
        stored = np.isin(np.arange(len(self.owners)), self._stored)
        rows = np.flatnonzero(
            np.isin(self.owners, closely) | (np.isin(self.owners, tracks) & stored)
        )
        embeddings, fresh = np.zeros((len(rows), self.space.width), np.float32), ~stored[rows]
        embeddings[~fresh] = self.description.embeddings(rows[~fresh])
        embeddings[fresh] = embed_stored_views(self.space, self.description, rows[fresh])
        return rows, embeddings


def caption_logits(space: EmbeddingSpace, embeddings: Array, captions: Sequence[str]) -> Array:
    return space.scale * (embeddings @ embed_phrases(space, *captions).T) + space.bias


def margins(
    space: EmbeddingSpace, embeddings: Array, caption: str, plain: str, rivals: Sequence[str] = ()
) -> Features:
    """For each picture, a caption's logit: alone, less a `plain` caption's, and among rivals."""
    own, base = caption_logits(space, embeddings, [caption, plain]).T
    found = {"level": (own + 5) / 2, "gain": own - base}
    if len(rivals):
        distinct = embed_phrases(space, *rivals) @ embed_phrases(space, caption)[0] < _SYNONYM
        distinct &= [not _entails(caption, rival) for rival in rivals]
        found |= against(own, caption_logits(space, embeddings, rivals)[:, distinct])
    return found


def against(own: Array, rivals: Array) -> Features:
    """Features from a caption's (pictures,) logits and its rivals' (pictures, rivals)."""
    beaten_by = (rivals > own[:, None]).sum(1)
    return {"odds": own - log_sum(rivals) + 2, "rank": np.log(3 / (0.5 + beaten_by))}


def _entails(caption: str, rival: str) -> bool:
    """Whether one only adds words to the other, as "jumping on a bed" does to "jumping"."""
    own, other = (set(text.split()) - {"a", "an", "the", "something"} for text in (caption, rival))
    return own <= other or other <= own


def standing(values: Array) -> Array:
    """Each value less their median, shrunk for under five tracks, whose median says little."""
    return (values - np.median(values)) * min((len(values) - 1) / 4, 1) if len(values) else values


@lru_cache(maxsize=512)
def embed_phrases(space: EmbeddingSpace, *phrases: str) -> Array:
    """The embeddings of "a photo of" each noun phrase."""
    return space.embed_captions([photo_of(phrase) for phrase in phrases])
