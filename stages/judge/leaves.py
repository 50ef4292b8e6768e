"""The leaves of a sentence's tree that pictures judge, and the features of each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from stages.common.boxes import Array, groups
from stages.judge import captions, questions
from stages.judge.actions import action
from stages.judge.captions import Bearer
from stages.judge.cues import cues
from stages.judge.evidence import (
    SURE,
    Evidence,
    Features,
    Question,
    Term,
    Weights,
    chosen,
    shipped_weights,
)
from stages.judge.looks import Looks, against, caption_logits, margins, standing
from stages.judge.motions import MOTIONS
from stages.judge.network import shipped_networks
from stages.judge.nouns import (
    ANYTHING,
    broader,
    is_weapon,
    kind_named,
    noun_caption,
    noun_cases,
)
from stages.judge.scene import Scene
from stages.kinds import Kind
from stages.language import tree

_PREPOSITIONS = {
    "near": "next to",
    "ahead": "in front of",
    "left": "left of",
    "right": "right of",
    "part of": "of",
}
_PLAIN_CLOTHES = {"clothing", "top", "shirt", "t-shirt", "trousers", "outfit"}
"""Nearly everyone wears these, and their colour says enough."""
_FRAMES = 2
"""Scenery is looked for in the whole frames of this many tracks, those whose crops show it best."""

Case = Callable[[Array, str], tuple[str, Features, Question | None]]
"""From some tracks and the word for them, to their leaf, its features and its question."""


@dataclass(frozen=True)
class Target:
    """What a condition is said of."""

    noun: str
    among: Array
    """The windows that may still match."""
    so_far: Evidence
    part: tree.Has | None = None
    """What the subject has, if the condition is about that."""
    hues: tuple[tree.Hue, ...] = ()
    """All the colours that it must have at once."""


class Leaves:
    """Each leaf gives the evidence for a condition (`sign` 1), or for its opposite (-1).

    Args:
        found: Whether each track came from a second look. By default, none did.
        verifier: Its name, or None for the default.
        optimistic: Whether to assume the best that the verifier could say, and not ask it.
        reviews: Whether the default verifier is asked at all.
    """

    def __init__(
        self,
        looks: Looks,
        weights: Weights | None = None,
        found: Array | None = None,
        verifier: str | None = None,
        optimistic: bool = False,
        reviews: bool = True,
    ) -> None:
        self.scene, self.looks = Scene(looks.description), looks
        self.found = np.zeros(len(looks.description.tracks), bool) if found is None else found
        self.weights, self.networks = weights or shipped_weights(), shipped_networks()
        self.verifier, self.optimistic, self.reviews = verifier, optimistic, reviews
        self.motion = cache(lambda how: MOTIONS[how](self.scene))

    def noun(
        self, noun: str, among: Array, sightings: Mapping[str, Array], sign: int
    ) -> tuple[Evidence, bool]:
        """The evidence that each track is of a noun's kind, and whether that lacks pictures."""
        scene, sighted = self.scene, sightings.get(noun, np.zeros(len(self.found)))
        tracks = scene.best(among) & (~self.found | (sighted > 0))
        blind = tracks & broader(scene, noun) & ~self.looks.seen
        never = np.where(blind | self.found, -SURE, -sign * SURE)[scene.owners]
        parts, choice = [Evidence.constant(never)], np.zeros(len(tracks), int)
        for leaf, own, features in noun_cases(scene, self.looks, noun, tracks, sighted):
            choice[own] = len(parts)
            if leaf is None:
                parts.append(Evidence.constant(np.full(len(scene), sign * SURE)))
            else:
                parts.append(self._by_track(leaf, own, features, questions.noun(noun, leaf), sign))
        return chosen(parts, choice[scene.owners]), bool(blind.any() and not self.looks.seen.any())

    def agent(self) -> Evidence:
        """That each track can act. A bed does not fall, though its picture shows a fall."""
        scene = self.scene
        features = {
            "mobile": scene.mobile[scene.starts].astype(float),
            "person": scene.of_kind("person")[scene.starts].astype(float),
            "unnamed": scene.by_label(lambda _, kind: kind.name == ANYTHING, float),
            "moves": scene.best(self.motion("moving")).clip(-3, 3) / 3,
        }
        return self._by_track("agent", np.arange(len(scene.starts)), features, None, 1)

    def colour(self, target: Target, hue: tree.Hue, sign: int) -> Evidence:
        def case(tracks: Array, noun: str) -> tuple[str, Features, Question]:
            bearer = _bearer(target, noun)
            leaf = "colour of clothes" if bearer.noun_is_person else "colour"
            if bearer.part and not bearer.is_garment:
                leaf = "colour of part"
            question = questions.quality(target.noun, noun, target.part, "colour", hue)
            return leaf, self.looks.colour(tracks, bearer, hue, target.hues), question

        return self._by_noun(target, captions.plain_noun, case, sign)

    def number(self, target: Target, number: str, sign: int) -> Evidence:
        """The number on a shirt or a vehicle, against all the others that it might be."""

        def case(tracks: Array, actor: str) -> tuple[str, Features, Question]:
            rivals = [captions.numbered(n) for n in captions.NUMBERS if n != number]
            each = self.looks.logits(tracks, [captions.numbered(number), actor, *rivals])
            own, others = each[:, 0], each[:, 2:]
            found = against(own, others) | {"gain": own - each[:, 1], "lead": own - others.mean(1)}
            found["standing"] = standing(found["lead"])
            question = Question("has", f"does the {actor} have the number {number}?")
            return "number", self.looks.trusted(tracks, found), question

        return self._by_noun(target, captions.actor, case, sign)

    def writing(self, target: Target, text: str, sign: int) -> Evidence:
        """Words on a shirt or a vehicle, against other words, in the view that shows them best."""

        def case(tracks: Array, actor: str) -> tuple[str, Features, None]:
            views, embeddings = self.looks.every_view(tracks, np.empty(0, int))
            texts = captions.written(actor, text), *captions.other_writing(actor)
            each = caption_logits(self.looks.space, embeddings, texts)
            lead = each[:, 0] - each[:, 1:].mean(1)
            best = [lead[own].max() for own in groups(self.looks.owners[views]).values()]
            return "writing", {"lead": np.array(best)}, None

        return self._by_noun(target, captions.actor, case, sign)

    def look(self, target: Target, words: str, sign: int) -> Evidence:
        def case(tracks: Array, noun: str) -> tuple[str, Features, Question]:
            bearer = _bearer(target, noun)
            features = self.looks.contrast(tracks, bearer.caption(words), bearer.caption())
            features |= self.looks.shade(tracks, bearer, words)
            return (
                "look",
                features,
                questions.quality(target.noun, noun, target.part, "look", words),
            )

        return self._by_noun(target, captions.plain_noun, case, sign)

    def has(self, target: Target, part: tree.Has, boxed: Array | None, sign: int) -> Evidence:
        def case(tracks: Array, noun: str) -> tuple[str, Features, Question]:
            bearer = _bearer(target, noun)
            worn = bearer.worn if bearer.noun_is_person else None
            rivals = captions.other_garments(worn) if worn else ()
            features = self.looks.contrast(tracks, bearer.caption(), noun, rivals)
            features |= self._boxed(tracks, boxed)
            features["weapon"] = np.full(len(tracks), float(is_weapon(part.thing.noun)))
            features["described"] = np.full(len(tracks), float(bool(part.thing.conditions)))
            leaf = (
                "has" if not worn else "plain clothes" if worn.name in _PLAIN_CLOTHES else "wears"
            )
            return leaf, features, questions.having(target.noun, noun, part)

        return self._by_noun(target, captions.plain_noun, case, sign)

    def setting(self, target: Target, words: str, sign: int) -> Evidence:
        def case(tracks: Array, actor: str) -> tuple[str, Features, Question]:
            texts = f"{actor} {words}", actor, captions.other_settings(actor)
            leaf, features = "setting", self.looks.contrast(tracks, *texts)
            likeliest = tracks[np.argsort(-features["gain"], kind="stable")[:_FRAMES]]
            if captions.is_scenery(words) and len(frames := self.looks.whole_frames(likeliest)):
                leaf, features = "scenery", {n: features[n] for n in ("odds", "level", "blurred")}
                for name, values in margins(self.looks.space, frames, *texts).items():
                    features[f"frame's {name}"] = np.full(len(tracks), values.max().clip(-10, 2))
            features |= cues(self.scene, tracks, words)
            return leaf, features, questions.state(target.noun, actor, leaf, words)

        return self._by_noun(target, captions.actor, case, sign)

    def action(self, target: Target, words: str, near: Array | None, sign: int) -> Evidence:
        timing, prior = np.zeros(len(self.scene)), self.scene.best(target.so_far.log_p)

        def case(tracks: Array, actor: str) -> tuple[str, Features, Question]:
            features, profile = action(self.scene, self.looks, tracks, prior[tracks], actor, words)
            timing[:] += profile
            question = replace(questions.state(target.noun, actor, "action", words), timing=profile)
            features |= self._boxed(tracks, near) | cues(self.scene, tracks, words)
            return "action", features, question

        evidence = self._by_noun(target, captions.actor, case, sign)
        return replace(evidence, timing=timing) if sign > 0 else evidence

    def unboxed_landmark(
        self, target: Target, node: tree.Relation, sign: int, leaf: str = "unboxed landmark"
    ) -> Evidence:
        """Where a landmark has no track, only the subject's own pictures can show it."""
        other = node.others[0]
        kind = kind_named(other.noun)
        hard_to_miss = kind and kind.coco and kind.height >= 1 and kind.moves
        if hard_to_miss or not self.looks.seen.any():
            return Evidence.constant(np.full(len(self.scene), -sign * SURE))
        landmark = captions.bare(other.caption) or noun_caption(other.noun)
        words = f"{_PREPOSITIONS.get(node.link, node.link)} {captions.with_article(landmark)}"

        def case(tracks: Array, actor: str) -> tuple[str, Features, Question]:
            features = self.looks.contrast(tracks, f"{actor} {words}", actor)
            question = questions.state(target.noun, actor, "setting", words)
            return leaf, features, question

        return self._by_noun(target, captions.actor, case, sign)

    def _boxed(self, tracks: Array, related: Array | None) -> Features:
        """For how much of a track's life a box of the thing is with it."""
        return {} if related is None else {"boxed": 3 * self.scene.mean(related > 0)[tracks]}

    def _groups(self, target: Target, word: Callable[[Kind], str]) -> Iterator[tuple[Array, str]]:
        """The tracks to ask that have pictures, by the word that their captions use."""
        tracks = np.flatnonzero(self.scene.best(target.among) & self.looks.seen)
        wanted = kind_named(target.noun)
        vague = wanted and not wanted.coco and (wanted.abstract or "animal" in wanted.ancestors)
        if wanted and wanted.name != ANYTHING and not vague:
            words = np.full(len(tracks), word(wanted))
        else:
            words = self.scene.by_label(lambda _, kind: word(kind), str)[tracks]
        for name, rows in groups(words).items():
            yield tracks[rows], name

    def _by_noun(
        self, target: Target, word: Callable[[Kind], str], case: Case, sign: int
    ) -> Evidence:
        parts = [Evidence.constant(np.full(len(self.scene), -SURE))]
        choice = np.zeros(len(self.found), int)
        for tracks, noun in self._groups(target, word):
            leaf, features, question = case(tracks, noun)
            choice[tracks] = len(parts)
            parts.append(self._by_track(leaf, tracks, features, question, sign))
        return chosen(parts, choice[self.scene.owners])

    def _by_track(
        self, leaf: str, tracks: Array, features: Features, question: Question | None, sign: int
    ) -> Evidence:
        rows = np.full(len(self.found), -1)
        rows[tracks] = np.arange(len(tracks))
        asked = (question,) if question else ()
        term = Term(leaf, features, rows[self.scene.owners], sign, asked)
        return Evidence.weighed(self.weights, term)


def _bearer(target: Target, noun: str) -> Bearer:
    if target.part is None:
        return Bearer(noun)
    thing, kind = target.part.thing, kind_named(target.part.thing.noun)
    if kind and kind.worn_on and noun == "person":
        how = "wearing" if kind.role == "garment" else "with"
        return replace(captions.wearing(kind.name), part=how)
    return Bearer(noun, target.part.how, noun_caption(thing.noun))
