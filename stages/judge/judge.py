"""Walking a sentence's tree: each node becomes evidence about every window."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from stages.common.boxes import Array
from stages.description.windows import smooth_logits
from stages.intervals.visits import LONGEST_GAP
from stages.judge import ranks
from stages.judge.encounters import OPPOSITES, encounter, left_behind, unattended
from stages.judge.evidence import SURE, Evidence, all_of, any_of, at_once, chosen
from stages.judge.intervals import OPERATORS, Intervals, Timeline
from stages.judge.leaves import Leaves, Target
from stages.judge.measures import measure, motion, sequence, track_mean
from stages.judge.nouns import ANYTHING, noun_caption
from stages.judge.on_site import OnSite
from stages.judge.places import PLACES
from stages.judge.relations import relate, resting_on
from stages.language import spell, tree
from stages.language.tree import Condition, Subject, own_nodes

_HOPELESS = np.log(0.002)
"""A log-probability. Less likely tracks are not judged further: new captions are slow to embed."""
_NEARLY_BEST = 1.5
"""Logits. A ranking or a relation takes the tracks that hold, or come this near to the best."""
_FAINT = -3.0
"""A logit. If even the best track is below it, none is taken to hold."""
_MINOR = 1.5
"""The log of the ratio by which a track that is easily overlooked is less salient than another."""
_BY_PICTURE = "on", "in", "under"
"""Relations that a crop of the subject shows, if the landmark is not boxed."""
_GEOMETRIC = tree.Place, tree.Motion, tree.Size, tree.Count, tree.Relation
_NUMBER = re.compile(r"(?:(?:with|wearing) )?(?:the )?(?:number )?(\d\d?)")
_WRITING = re.compile(r"with the (?:words?|number) (.+)")
_DOING = re.compile(r"(?!lying|laying|sitting|standing|hanging|leaning|resting|floating)\w+ing\b")
"""An action that takes an actor. Any thing may lie or hang somewhere."""
_BRIGHTNESSES = "black", "white", "light", "dark"
"""The colours that grey footage shows."""
_LEVELS = -2.5, -1.0, 0.0, 1.0
"""Logits. The order of steps that pictures judge is tried with their spans at each of these."""
_LYING = {"unattended": unattended, "left behind": left_behind}
_PICTURED = {
    "leaving behind": "putting down a {}", "taking": "picking up a {}",
    "getting in": "getting into a {}", "getting out": "getting out of a {}",
}  # fmt: skip
"""What pictures are asked, where boxes do not show such an event."""
_EVENTS = (*OPPOSITES, "meeting", "overtaking", "passing")
"""Not to do one of these is never to do it."""
_RUNNING = "running", "jogging", "sprinting", "racing", "rushing", "dashing", "hurrying"
"""With no pictures, these are judged by the speed alone."""


class Judge:
    """Judges one sentence. `sightings` are the second look's scores, by noun and track.

    With no `site`, it must be given no condition about the site or the clock. `exact` is
    that of `Intervals`.
    """

    def __init__(
        self,
        leaves: Leaves,
        sightings: Mapping[str, Array],
        site: OnSite | None = None,
        exact: bool = False,
    ) -> None:
        self.leaves, self.scene, self._sightings = leaves, leaves.scene, sightings
        self._site, self._times = site, Intervals(self.scene, site, exact)
        self._boxes_only = exact and not leaves.looks.seen.any()
        self.unjudged: list[str] = []
        """The parts that could not be judged, each with the reason."""

    def parts(self, subject: Subject) -> list[tuple[str, Evidence]]:
        """The noun and each condition. Rankings come last, as they need to know who fits."""
        so_far = self._noun(subject.noun, np.ones(len(self.scene), bool), 1)
        if self._site and self._site.ignored.any():
            so_far = so_far.gated(np.where(self._site.ignored, -SURE, np.inf))
        if subject.noun == ANYTHING and _acts(subject) and self.leaves.looks.seen.any():
            so_far = all_of([so_far, self.leaves.agent()])
        parts = [(subject.noun, so_far)]
        for condition in sorted(self._gathered(subject), key=self._turn):
            alive = (so_far.gate > 0) & (so_far.log_p > _HOPELESS)
            target = Target(subject.noun, alive, so_far, hues=_hues(subject))
            part = self._condition(condition, target, 1)
            both = all_of([so_far, part])
            if part.spans is not None and so_far.spans is not None:  # Windows are too coarse.
                part = part.gated(self._times.logits(both.spans or {}))
            parts.append((spell(condition), part))
            so_far = all_of([so_far, part])
        return parts

    def divided(self, subject: Subject) -> tuple[Subject, Subject]:
        """With only the conditions that boxes settle, and with only the others."""
        rest, _ = self._times.without_direction(subject.conditions)
        own = [c for c in subject.conditions if c not in rest or self._times.is_settled(c)]
        others = tuple(each for each in subject.conditions if each not in own)
        return replace(subject, conditions=tuple(own)), replace(subject, conditions=others)

    def _gathered(self, subject: Subject) -> list[Condition]:
        """What boxes settle is one part, so that "crosses the gate after 22:00" is one moment."""
        own, others = (each.conditions for each in self.divided(subject))
        return [*([tree.And(own)] if len(own) > 1 else own), *others]

    def _turn(self, condition: Condition) -> int:
        """Geometry is cheap, and spares pixels work. Actions look at the likeliest tracks."""
        nodes = list(tree.walk(condition))
        if self._times.is_settled(condition):
            return 0
        if any(map(_is_ranking, nodes)):
            return 4
        if isinstance(condition, tree.Count | tree.Size):
            return 3
        if any(isinstance(node, tree.Action) for node in nodes):
            return 2
        return int(not isinstance(condition, tree.Place | tree.Motion))

    def _timeline(self, evidence: Evidence, fits: Array | None = None) -> Timeline:
        """When each object that fits some evidence does so."""
        fits = self.fits(evidence) > 0 if fits is None else fits
        windows = self._times.of_windows(fits, LONGEST_GAP)
        return windows if evidence.spans is None else at_once(evidence.spans, windows)

    def whole(self, subject: Subject) -> Evidence:
        return all_of([evidence for _, evidence in self.parts(subject)])

    def fits(self, evidence: Evidence) -> Array:
        """Logits, raised so that the best fit holds if it is at all likely."""
        logits = smooth_logits(self.scene.windows, np.minimum(evidence.logits, evidence.timing))
        held = (evidence.gate > 0) & (evidence.timing > 0)
        best = logits.max(initial=-SURE, where=held)
        return logits + held * (np.clip(_NEARLY_BEST - best, 0, None) if best > _FAINT else 0)

    def _condition(self, node: Condition, target: Target, sign: int) -> Evidence:
        """The evidence for a condition (1), or for its opposite (-1)."""
        if self._site and (reason := self._site.lacks(node)):
            return self._unjudged(node, reason)
        lacks = self._site and any(map(self._site.lacks, own_nodes(node)))
        if isinstance(node, OPERATORS) or (self._times.is_settled(node) and not lacks):
            return self._over_time(node, target, sign)
        evidence = self._weighed(node, target, sign)
        if self._boxes_only and isinstance(node, _GEOMETRIC):  # No picture can overrule them.
            return Evidence.exact(np.minimum(evidence.timing, evidence.gate))
        return evidence

    def _weighed(self, node: Condition, target: Target, sign: int) -> Evidence:
        scene, leaves = self.scene, self.leaves
        match node:
            case tree.Not(condition):
                return self._condition(condition, target, -sign)
            case tree.And(parts) | tree.Or(parts):
                each = [self._condition(part, target, sign) for part in parts]
                return _joined(each, sign if isinstance(node, tree.And) else -sign)
            case tree.Is(subject):
                inner = replace(target, noun=subject.noun, hues=_hues(subject))
                each = [self._condition(part, inner, sign) for part in subject.conditions]
                return _joined([self._noun(subject.noun, target.among, sign), *each], sign)
            case tree.Has(thing, how):
                inner = replace(target, part=node, hues=_hues(thing))
                each = [self._condition(part, inner, sign) for part in thing.conditions]
                boxed = self._related("holding", (thing,), target) if how != "wearing" else None
                return _joined(
                    [self._seen(node, leaves.has(inner, node, boxed, sign), target), *each], sign
                )
            case tree.Colour(hue):
                evidence = self._seen(node, leaves.colour(target, hue, sign), target)
                if hue in _BRIGHTNESSES or not (leaves.looks.colourless & target.among).any():
                    return evidence
                self._unjudged(node, "the footage has no colour")
                return evidence.gated(np.where(leaves.looks.colourless, -SURE, np.inf))
            case tree.Look(words) | tree.Setting(words) if number := _NUMBER.fullmatch(words):
                return self._seen(node, leaves.number(target, number[1], sign), target)
            case tree.Setting(words) if writing := _WRITING.fullmatch(words):
                return self._seen(node, leaves.writing(target, writing[1], sign), target)
            case tree.Look(words):
                return self._seen(node, leaves.look(target, words, sign), target)
            case tree.Setting(words):
                return self._seen(node, leaves.setting(target, words, sign), target)
            case tree.Action(words) if words in _RUNNING and not leaves.looks.seen.any():
                return self._condition(tree.Motion("fast"), target, sign)
            case tree.Action(words, other):
                near = self._related("near", (other,), target) if other else None
                return self._seen(node, leaves.action(target, words, near, sign), target)
            case tree.Size(size) if target.part:
                return self._condition(tree.Look(size), target, sign)
            case tree.Size(size):
                fits = self.fits(target.so_far) > 0
                peers = fits if fits.any() else target.so_far.gate > 0
                logits = ranks.sized(scene, 1 if size == "large" else -1, peers)
                return measure(leaves, "size", logits, sign)
            case tree.Place(where):
                leaf = "distance" if where in ("near", "far") else "place"
                return measure(leaves, leaf, PLACES[where](scene), sign)
            case tree.Motion("faster" | "slower" as pace) if self._times.exact:
                return self._condition(tree.Rank(ranks.COMPARED[pace]), target, sign)
            case tree.Motion(how) if how == "loitering" or (how in _LYING and not scene.is_fixed):
                return self._unjudged(node, "it needs a camera that stands still")
            case tree.Motion(how) if how in _LYING:
                return measure(leaves, "relation", _LYING[how](scene), sign)
            case tree.Motion(how):
                if target.among.any() and not scene.motion.measured[target.among].any():
                    return self._unjudged(node, "no two boxes of one thing could be compared")
                return motion(leaves, target, how, sign)
            case tree.Relation(link, others) if self._times.exact and link in ranks.COMPARED:
                rivals = [self._timeline(self.whole(other)) for other in others]
                own = self._timeline(target.so_far)
                return Evidence.exact(sign * ranks.compared(self._times, link, own, rivals))
            case tree.Relation():
                return self._relation(node, target, sign)
            case tree.Rank():
                return self._rank(node, target, sign)
            case tree.Count():
                logits = ranks.counted(scene, node, self.fits(target.so_far) > 0)
                return measure(leaves, "count", logits, sign)
            case tree.Unjudged(words, reason):
                return self._unjudged(f'"{words}"', reason)
        raise AssertionError(node)  # `_over_time` has judged it.

    def _rank(self, node: tree.Rank, target: Target, sign: int) -> Evidence:
        """Unless boxes are trusted, others keep a chance, as the winner may not fit at all.

        They are the runner-up, and the winners among those that fit more surely, or less.
        """

        def among(fits: Array, rank: tree.Rank = node) -> Array:
            return ranks.ranked(self._times, rank, fits, self._timeline(target.so_far, fits))

        merit = self.fits(target.so_far)
        logits = among(merit > 0)
        if self._times.exact or sign < 0 or not self.leaves.looks.seen.any():
            return Evidence.exact(sign * logits)
        stakes = self.scene.salience[self.scene.owners]
        salient = stakes > stakes.max(initial=-np.inf, where=merit > 0) - _MINOR
        rivals = merit > _NEARLY_BEST / 2, merit > -_NEARLY_BEST, (merit > 0) & salient
        wins = np.mean([logits > 0, *(among(fits) > 0 for fits in rivals)], 0)
        close = (wins > 0) | (among(merit > 0, replace(node, last=node.last + 1)) > 0)
        logits = np.where(logits > 0, logits, np.where(close, logits.clip(-3, -1), -SURE))
        return measure(self.leaves, "rank", logits, 1, {"wins": 4 * (wins - 0.75)})

    def _over_time(self, node: Condition, target: Target, sign: int) -> Evidence:
        """By the algebra of intervals. Leaves that have weights also bring their doubt."""
        times, known = self._times, len(self.unjudged)
        for each in own_nodes(node) if self._site else ():
            if self._site and (reason := self._site.lacks(each)):
                self._unjudged(each, reason)
        leaves = {leaf: self._condition(leaf, target, 1) for leaf in times.unsettled(node)}
        relations = (n for n in own_nodes(node) if isinstance(n, tree.Relation))
        others = {
            other: self._timeline(self.whole(other))
            for relation in filter(times.is_settled, relations)
            for other in relation.others
        }
        if len(self.unjudged) > known:
            return Evidence.exact(np.full(len(self.scene), -SURE))

        def given(level: float, leaf: Condition) -> Timeline:
            if leaf not in leaves and isinstance(leaf, tree.Is):
                return others[leaf.subject]
            own = leaves[leaf]
            holds = own.timing if is_order else np.minimum(own.logits + 1, own.timing)
            return times.of_windows(
                smooth_logits(self.scene.windows, holds.clip(-SURE, SURE)) > level
            )

        def spans_at(level: float, whole: Condition) -> Timeline:
            return times.evaluate(whole, times.objects(target.among), cache(partial(given, level)))

        doubted = [evidence for evidence in leaves.values() if evidence.terms]
        is_order = bool(doubted) and isinstance(node, tree.Then | tree.Each)
        if is_order:
            shown = [np.minimum(times.logits(spans_at(at, node)), at + 0.5) for at in _LEVELS]
            return sequence(self.leaves, doubted, np.max(shown, 0), sign)
        ends = (each for each in own_nodes(node) if not isinstance(each, tree.And | tree.Or))
        is_period = all(isinstance(each, tree.During) and each.start != each.end for each in ends)
        spans = spans_at(0, node if sign > 0 else tree.Not(node))
        exact = replace(Evidence.exact(times.logits(spans, not is_period)), spans=spans)
        if doubted and isinstance(node, tree.Always):
            return replace(measure(self.leaves, "always", exact.gate / 3, 1), spans=spans)
        return all_of([exact, *doubted]) if sign > 0 else exact

    def _relation(self, node: tree.Relation, target: Target, sign: int) -> Evidence:
        known = len(self.unjudged)
        landmarks = self._landmarks(node.others, target)
        if len(self.unjudged) > known and (landmarks is None or sign < 0):
            return Evidence.exact(np.full(len(self.scene), -SURE))
        if node.link in _PICTURED and not self._shows_encounters(node.link, landmarks):
            words = _PICTURED[node.link].format(noun_caption(node.others[0].noun))
            return self._condition(tree.Action(words), target, sign)
        if landmarks is None:
            return self.leaves.unboxed_landmark(target, node, sign)
        logits = self._relate(node.link, landmarks, target)
        if node.link in ("nearest", "farthest"):
            return Evidence.exact(sign * logits)
        if sign < 0 and node.link in _EVENTS:
            logits = self.scene.best(logits)[self.scene.owners]
        usual = track_mean(self.scene, sign * logits)
        extra = {node.link: np.ones(len(logits)), f"mean, {node.link}": usual}
        scene, marks = self.scene, np.max(landmarks, 0)
        is_loose = sign > 0 and not (self._times.exact or scene.mobile[marks].any())
        is_loose &= scene.world is None and "vocabulary" in scene.description.facts
        leaf = "fixture" if is_loose and node.link in (*_BY_PICTURE, "near") else "relation"
        boxed = measure(self.leaves, leaf, logits, sign, extra)
        if (
            node.link == "on"
            and scene.world is not None
            and scene.of_kind("furniture")[marks].all()
        ):
            resting = Evidence.exact(sign * resting_on(scene, target.among, marks))
            return chosen([resting, boxed], scene.mobile * int(target.noun != ANYTHING))
        if leaf == "fixture" and self.leaves.looks.seen.any():
            # The boxes of a roof, a railing or a table are rough, so pictures have a say too.
            return all_of([boxed, self.leaves.unboxed_landmark(target, node, 1, "pictured")])
        if node.link not in _BY_PICTURE:
            return boxed
        # A landmark's track may cover only some of the time that it is in view.
        accompanied = np.isin(scene.slots, scene.slots[marks])
        lone = target.among & ~scene.best(accompanied)[scene.owners]
        if not lone.any():
            return boxed
        pictured = self.leaves.unboxed_landmark(replace(target, among=lone), node, sign)
        return chosen([boxed, pictured], lone.astype(int))

    def _shows_encounters(self, link: tree.Link, landmarks: Array | None) -> bool:
        """Whether boxes show that event or its opposite, or are all that there is."""
        if not self.leaves.looks.seen.any():
            return True
        if landmarks is None or not self.scene.is_fixed:
            return False
        everyone, others = np.ones(len(self.scene), bool), np.max(landmarks, 0)
        links = link, OPPOSITES[link]
        return any((encounter(self.scene, each, everyone, others) > 0).any() for each in links)

    def _related(
        self, link: tree.Link, others: tuple[Subject, ...], target: Target
    ) -> Array | None:
        """Logits for each window, or None if the video has no such landmark."""
        landmarks = self._landmarks(others, target)
        return None if landmarks is None else self._relate(link, landmarks, target)

    def _landmarks(self, others: tuple[Subject, ...], target: Target) -> Array | None:
        """For each of the others, whether each window is one. None if none is, or is needed."""
        if not target.among.any():
            return None
        landmarks = np.array([self._landmark(other) for other in others])
        return landmarks if landmarks.any() else None

    def _landmark(self, other: Subject) -> Array:
        """Whether each window is one. "The red car" means none that fits far less than another."""
        whole = self.whole(other)
        fits = self.fits(whole) > 0
        if other.number != "one" or not other.conditions or not fits.any():
            return fits
        merit = self.scene.best(np.where(fits, whole.logits, -np.inf))
        return fits & (merit > merit.max() - _NEARLY_BEST)[self.scene.owners]

    def _relate(self, link: tree.Link, landmarks: Array, target: Target) -> Array:
        ranking = link in ("nearest", "farthest")
        fits = self.fits(target.so_far) > 0 if ranking else target.among
        return relate(self.scene, link, fits, list(np.where(landmarks, SURE, -SURE)))

    def _noun(self, noun: str, among: Array, sign: int) -> Evidence:
        evidence, needs_pictures = self.leaves.noun(noun, among, self._sightings, sign)
        if needs_pictures:
            self._unjudged(noun, _NO_PICTURES)
        return evidence

    def _seen(self, node: Condition, evidence: Evidence, target: Target) -> Evidence:
        if target.among.any() and not self.leaves.looks.seen.any():
            self._unjudged(node, _NO_PICTURES)
        return evidence

    def _unjudged(self, node: Condition | str, reason: str) -> Evidence:
        self.unjudged.append(f"{node if isinstance(node, str) else spell(node)}: {reason}")
        return Evidence.exact(np.full(len(self.scene), -SURE))


_NO_PICTURES = "it needs pictures, and these boxes have none (import them with --video)"


def _joined(parts: list[Evidence], sign: int) -> Evidence:
    return all_of(parts) if sign > 0 else any_of(parts)


def _is_ranking(node: object) -> bool:
    return isinstance(node, tree.Rank) or getattr(node, "link", "") in ("nearest", "farthest")


def is_comparative(subject: Subject) -> bool:
    """Whether a track's answer depends on which others meet the rest of its conditions."""
    nodes = (node for condition in subject.conditions for node in own_nodes(condition))
    return any(_is_ranking(node) or isinstance(node, tree.Count | tree.Size) for node in nodes)


def _acts(subject: Subject) -> bool:
    """Whether it does something, or has a shirt number. What is only "carried" does nothing."""
    return any(
        (isinstance(node, tree.Action) and _DOING.match(node.words))
        or (isinstance(node, tree.Relation) and node.link in _PICTURED)
        or (isinstance(node, tree.Look | tree.Setting) and _NUMBER.fullmatch(node.words))
        or isinstance(node, tree.Then)
        or (isinstance(node, tree.Rank) and node.by in ("first", "last"))
        for condition in subject.conditions
        for node in own_nodes(condition)
    )


def _hues(subject: Subject) -> tuple[tree.Hue, ...]:
    return tuple(each.hue for each in subject.conditions if isinstance(each, tree.Colour))
