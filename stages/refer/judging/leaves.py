"""The leaves of a sentence's tree: the features of each, and how far geometry may be overruled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from stages.common.boxes import Array, groups
from stages.common.tracks.description import Description
from stages.refer.judging import captions, intervals
from stages.refer.judging.actions import action
from stages.refer.judging.captions import Bearer
from stages.refer.judging.evidence import SURE, Evidence, Term, Weights, chosen, weigh
from stages.refer.judging.looks import Features, Looks
from stages.refer.judging.motions import MOTIONS, facing
from stages.refer.judging.nouns import ANYTHING, broader, kind_named, noun_caption, noun_cases
from stages.refer.judging.scene import Scene
from stages.refer.language import tree

_PREPOSITIONS = {
    "near": "next to",
    "ahead": "in front of",
    "left": "left of",
    "right": "right of",
    "part of": "of",
}
_MOTION_LEAVES = {
    "moving": ("moving", "still"),
    "speed": ("fast", "slow", "faster", "slower", "slowing", "speeding up", "stopping", "starting"),
    "turn": ("turning", "turning left", "turning right", "turning back", "reversing"),
    "visibility": ("entering", "leaving", "hidden", "returning"),
    "sway": ("up and down", "back and forth"),
}
"""Any other motion is a "direction"."""
_PLAIN_CLOTHES = {"clothing", "top", "shirt", "t-shirt", "trousers", "outfit"}
"""Nearly everyone wears these, and their colour says enough."""


@dataclass(frozen=True)
class Question:
    """What a condition is asked of."""

    noun: str
    among: Array
    """The windows that may still match."""
    so_far: Evidence
    part: tree.Has | None = None
    """What the subject has, if the condition is about that."""


class Leaves:
    """Args:
    sightings: For each noun that had a second look, its score for each track, or 0.
    found: Whether each track came from a second look.
    """

    def __init__(
        self,
        description: Description,
        weights: Weights,
        sightings: Mapping[str, Array],
        found: Array,
    ) -> None:
        self.scene, self.looks, self.weights = Scene(description), Looks(description), weights
        self._sightings, self._found = sightings, found
        self._motion = cache(lambda how: MOTIONS[how](self.scene))

    def noun(self, noun: str, among: Array, sign: int) -> tuple[Evidence, bool]:
        """Also says whether a track might be one, by its label, but has no picture."""
        scene, sighted = self.scene, self._sightings.get(noun, np.zeros(len(self._found)))
        tracks = scene.best(among) & (~self._found | (sighted > 0))
        blind = tracks & broader(scene, noun) & ~self.looks.seen
        never = np.where(blind | self._found, -SURE, -sign * SURE)[scene.owners]
        parts, choice = [Evidence.constant(never)], np.zeros(len(tracks), int)
        for case in noun_cases(scene, self.looks, noun, tracks, sighted):
            choice[case.tracks] = len(parts)
            sure = Evidence.constant(np.full(len(scene), sign * SURE))
            parts.append(
                self._by_track(case.leaf, case.tracks, case.features, sign) if case.leaf else sure
            )
        return chosen(parts, choice[scene.owners]), bool(blind.any() and not self.looks.seen.any())

    def colour(self, question: Question, hue: tree.Hue, sign: int) -> Evidence:
        def case(tracks: Array, noun: str) -> tuple[str, Features]:
            bearer = self._bearer(question, noun)
            worn = bearer.noun_is_person and (bearer.worn or not bearer.part)
            leaf = (
                "colour of clothes"
                if worn and bearer.zone in ("upper", "lower")
                else "colour of part"
                if bearer.part
                else "colour"
            )
            return leaf, self.looks.colour(tracks, bearer, hue)

        return self._by_noun(question, captions.plain_noun, case, sign)

    def look(self, question: Question, words: str, sign: int) -> Evidence:
        def case(tracks: Array, noun: str) -> tuple[str, Features]:
            bearer = self._bearer(question, noun)
            return "look", self.looks.contrast(tracks, bearer.caption(words), bearer.caption())

        return self._by_noun(question, captions.plain_noun, case, sign)

    def has(self, question: Question, boxed: Array | None, sign: int) -> Evidence:
        def case(tracks: Array, noun: str) -> tuple[str, Features]:
            bearer = self._bearer(question, noun)
            worn = bearer.worn if bearer.noun_is_person else None
            rivals = captions.other_garments(worn) if worn else ()
            features = self.looks.contrast(tracks, bearer.caption(), noun, rivals)
            described = question.part is not None and bool(question.part.thing.conditions)
            features |= {
                "described": np.full(len(tracks), float(described)),
                **self._boxed(tracks, boxed),
            }
            return (
                "plain clothes"
                if worn and worn.name in _PLAIN_CLOTHES
                else "wears"
                if worn
                else "has",
                features,
            )

        return self._by_noun(question, captions.plain_noun, case, sign)

    def setting(self, question: Question, words: str, sign: int) -> Evidence:
        def case(tracks: Array, actor: str) -> tuple[str, Features]:
            return "setting", self.looks.contrast(
                tracks, f"{actor} {words}", actor, captions.other_settings(actor)
            )

        return self._by_noun(question, captions.actor, case, sign)

    def action(self, question: Question, words: str, near: Array | None, sign: int) -> Evidence:
        timing, prior = np.zeros(len(self.scene)), self.scene.best(question.so_far.log_p)

        def case(tracks: Array, actor: str) -> tuple[str, Features]:
            features, profile = action(self.scene, self.looks, tracks, prior[tracks], actor, words)
            timing[:] += profile
            return "action", features | self._boxed(tracks, near)

        evidence = self._by_noun(question, captions.actor, case, sign)
        return replace(evidence, timing=timing) if sign > 0 else evidence

    def motion(self, question: Question, how: tree.How, sign: int) -> Evidence:
        scene = self.scene
        logits = (
            self._motion(how) if how in MOTIONS else facing(scene, how, self._from_behind(question))
        )
        leaf = next((leaf for leaf, hows in _MOTION_LEAVES.items() if how in hows), "direction")
        return self.geometry(leaf, logits, sign, question).gated(
            np.where(scene.motion.measured, np.inf, -SURE)
        )

    def relation(
        self, question: Question, node: tree.Relation, logits: Array | None, sign: int
    ) -> Evidence:
        """Where the landmark has no track, only the subject's own pictures can show it."""
        if logits is not None:
            ranking = node.link in ("nearest", "farthest")
            return (
                Evidence.exact(sign * logits)
                if ranking
                else self.geometry("relation", logits, sign, question)
            )
        other = node.others[0]
        kind = kind_named(other.noun)
        if not self.looks.seen.any() or (kind and kind.coco and kind.height >= 1 and kind.moves):
            return Evidence.constant(np.full(len(self.scene), -sign * SURE))
        landmark = other.caption or noun_caption(other.noun)
        words = f"{_PREPOSITIONS.get(node.link, node.link)} a {landmark}"

        def case(tracks: Array, actor: str) -> tuple[str, Features]:
            return "unboxed landmark", self.looks.contrast(tracks, f"{actor} {words}", actor)

        return self._by_noun(question, captions.actor, case, sign)

    def geometry(self, leaf: str, logits: Array, sign: int, question: Question) -> Evidence:
        """A measure's own edge says when it holds. A clear miss rules a track out."""
        scene, logits = self.scene, (sign * logits).clip(-SURE, SURE)
        shaky, miss = scene.shaky, logits.clip(None, 0)
        features = {
            "miss": miss,
            "miss, shaky": miss * shaky,
            "hold": logits.clip(0),
            "shaky": shaky,
        }
        features["usually"] = scene.mean(logits > 0)[scene.owners] - 0.5
        evidence = Evidence.weighed(
            self.weights, Term(leaf, features, np.arange(len(scene)), 1), logits
        )
        return evidence.gated(logits + self._slack(leaf))

    def sequence(self, question: Question, steps: Sequence[Evidence], sign: int) -> Evidence:
        scene = self.scene
        order = intervals.in_order(scene, [step.timing for step in steps])
        each = np.array([scene.best(step.log_p) for step in steps]).clip(-SURE, 0)
        features = {
            "order": scene.best(order).clip(-SURE, 1),
            "weakest": each.min(0),
            "mean": each.mean(0),
        }
        evidence = Evidence.weighed(
            self.weights, Term("sequence", features, scene.owners, sign), order
        )
        if sign < 0:
            return replace(evidence, timing=np.full(len(scene), np.inf)).gated(
                self._slack("sequence") - scene.best(order)[scene.owners]
            )
        possible = np.min([scene.best(step.gate) for step in steps], 0)[scene.owners]
        return evidence.gated(
            np.minimum(possible, scene.best(order)[scene.owners] + self._slack("sequence"))
        )

    def _slack(self, leaf: str) -> Array:
        return self.weights["slack"].get(leaf, 0) * (
            self.looks.seen.any() * (0.5 + self.scene.shaky)
        )

    def _boxed(self, tracks: Array, related: Array | None) -> Features:
        """For how much of a track's life a box of the thing is with it."""
        return {} if related is None else {"boxed": 3 * self.scene.mean(related > 0)[tracks]}

    def facing_features(self, asked: Array) -> Iterator[tuple[Array, Features]]:
        """Of the tracks that are asked about and have pictures: whether they show their backs."""
        actors = np.array([captions.actor(kind) for kind in self.scene.kinds], str)
        actors[~np.isin(actors, list(captions.FACING))] = "object"
        for name, pair in captions.FACING.items():
            if len(tracks := np.flatnonzero(asked & self.looks.seen & (actors == name))):
                back, front = self.looks.logits(tracks, pair).T
                yield tracks, {name: back - front, f"is {name}": np.ones(len(tracks))}

    def _from_behind(self, question: Question) -> Array:
        logits = np.zeros(len(self.looks.seen))
        for tracks, features in self.facing_features(self.scene.best(question.among)):
            logits[tracks] = weigh(self.weights, "from behind", features)
        return logits[self.scene.owners]

    def _bearer(self, question: Question, noun: str) -> Bearer:
        if question.part is None:
            return Bearer(noun)
        thing, kind = question.part.thing, kind_named(question.part.thing.noun)
        if kind and kind.worn_on and noun == "person":
            return replace(
                captions.wearing(kind.name), part="wearing" if kind.role == "garment" else "with"
            )
        return Bearer(noun, question.part.how, noun_caption(thing.noun))

    def _groups(self, question: Question, word: Callable) -> Iterator[tuple[Array, str]]:
        """The tracks to ask that have pictures, by the word that their captions use."""
        tracks = np.flatnonzero(self.scene.best(question.among) & self.looks.seen)
        wanted = kind_named(question.noun)
        if (
            wanted
            and wanted.name != ANYTHING
            and (wanted.coco or not (wanted.abstract or "animal" in wanted.ancestors))
        ):
            words = [word(wanted)] * len(tracks)
        else:
            words = [word(self.scene.kinds[track]) for track in tracks]
        for name, rows in groups(np.array(words, str)).items():
            yield tracks[rows], name

    def _by_noun(
        self,
        question: Question,
        word: Callable,
        case: Callable[[Array, str], tuple[str, Features]],
        sign: int,
    ) -> Evidence:
        parts, choice = (
            [Evidence.constant(np.full(len(self.scene), -SURE))],
            np.zeros(len(self.looks.seen), int),
        )
        for tracks, noun in self._groups(question, word):
            leaf, features = case(tracks, noun)
            choice[tracks] = len(parts)
            parts.append(self._by_track(leaf, tracks, features, sign))
        return chosen(parts, choice[self.scene.owners])

    def _by_track(self, leaf: str, tracks: Array, features: Features, sign: int) -> Evidence:
        rows = np.full(len(self.looks.seen), -1)
        rows[tracks] = np.arange(len(tracks))
        return Evidence.weighed(self.weights, Term(leaf, features, rows[self.scene.owners], sign))
