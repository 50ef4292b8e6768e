"""Putting some sentences to one video: a second look where a noun needs one, then the judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from schemas.artifact import Artifact
from schemas.errors import RmotError
from schemas.facts import Status
from stages.common.boxes import Array
from stages.description.description import Description
from stages.description.logits import FOUND, FOUND_VIEWS
from stages.judge.answering import answer
from stages.judge.evidence import Evidence
from stages.judge.intervals import OPERATORS, TIME_LINKS
from stages.judge.judge import Judge
from stages.judge.leaves import Leaves
from stages.judge.looks import Looks
from stages.judge.nouns import ANYTHING, broader, covered, kind_named, meant
from stages.judge.on_site import SITED, OnSite
from stages.judge.scene import Scene
from stages.judge.verdict import Verdict
from stages.kinds import kind_of
from stages.language import Query, tree, walk
from stages.language.tree import Subject, own_nodes
from stages.refer.inputs import UNSOUGHT
from stages.site import Site

_NEEDS_A_LOOK = "it has no track, and needs a second look at the footage: ask with `rmot run`"
_LARGE = 1.0
"""Metres. The detector seldom misses a thing of its own classes that is this tall, or an animal."""
_LONG = 15.0
"""Seconds. A shorter clip with no site cuts most stops short, so its motions are weighed.
Nor does it show for sure that anyone loiters."""


class Judged(NamedTuple):
    subject: Subject
    parts: list[tuple[str, Evidence]]
    verdict: Verdict


def status(judged: Sequence[Judged], unjudged: Sequence[str]) -> Status:
    """Of the whole answer to a sentence."""
    if unjudged:
        matches = any((each.verdict.track_logits > 0).any() for each in judged)
        return "unsure" if matches else "not judged"
    return "sure" if all(each.verdict.is_sure for each in judged) else "unsure"


def weakest(judged: Sequence[Judged], track: int) -> str:
    """The part of a sentence that fits a track least, where the track fits best."""
    _, parts, verdict = max(judged, key=lambda each: each.verdict.track_logits[track])
    return min(parts, key=lambda part: part[1].logits[verdict.peaks[track]])[0]


class Inquiry:
    def __init__(
        self,
        looks: Looks,
        tracks: Artifact,
        queries: Sequence[Query],
        site: Site = Site(),
        verifier: str | None = None,
        *,
        may_look: bool = True,
        optimistic: bool = False,
    ) -> None:
        """Unless it `may_look`, it uses only earlier second looks. For the rest, see `Leaves`."""
        self.queries, self.found = queries, dict[str, pa.Table]()
        self._leaves_of = partial(Leaves, verifier=verifier, optimistic=optimistic)
        self.leaves = self._leaves_of(looks)
        self._not_looked_for: dict[str, str] = {}
        """The nouns that have no track and were not looked for, each with the reason."""
        self._sightings: dict[str, Array] = {}
        self._meant = cache(partial(_in_its_senses, self.leaves.scene))
        self._sought = {
            query: [n for each in self._meant(query).subjects for n in self._untracked(each)]
            for query in queries
        }
        if nouns := list(dict.fromkeys(noun for own in self._sought.values() for noun in own)):
            self._look_again(looks.description, tracks, nouns, site, may_look)
        self._site = OnSite(tracks, self.found.get(FOUND), site, self.leaves.scene)

    def settled(self, query: Query) -> Query:
        """The reading that is used here: each noun has one sense, and each hour am or pm."""
        return tree.rewritten(
            self._meant(query), lambda n: self._site.settled(n) if isinstance(n, tree.During) else n
        )

    @property
    def _is_short(self) -> bool:
        return bool(np.ptp(self.leaves.scene.extent) < _LONG)

    def _is_exact(self, query: Query) -> bool:
        """Whether boxes are to be trusted over pictures, as they can be before a fixed camera."""
        scene, nodes = self.leaves.scene, list(walk(query))
        if any(isinstance(node, SITED) for node in nodes):
            return not self._site.moves
        if not len(scene) or self._site.moves or not scene.is_fixed:
            return False
        if not self.leaves.looks.seen.any() or tree.Motion("loitering") in nodes:
            return True
        is_timed = any(
            isinstance(node, (*OPERATORS, tree.During))
            or getattr(node, "link", None) in TIME_LINKS
            or getattr(node, "how", None) in ("stopping", "starting")
            for node in nodes
        )
        return is_timed and bool(self._site.site.geometry or not self._is_short)

    def judge(self, query: Query) -> tuple[list[Judged], list[str]]:
        """The verdict on each of a sentence's subjects, and the parts that could not be judged."""
        own = {n: self._sightings[n] for n in self._sought.get(query, ()) if n in self._sightings}
        exact = self._is_exact(query := self._meant(query))
        judge, judged = Judge(self.leaves, own, self._site, exact), []
        for subject in query.subjects:
            words = query.sentence if len(query.subjects) == 1 else subject.caption
            parts, verdict = answer(judge, subject, exact, words)
            if tree.Motion("loitering") in walk(subject) and self._is_short:
                verdict = replace(verdict, is_sure=False)
            judged.append(Judged(subject, parts, verdict))
        nouns = (node.noun for node in walk(query) if isinstance(node, Subject))
        skipped = [
            f"{noun}: {self._not_looked_for[noun]}"
            for noun in nouns
            if noun in self._not_looked_for
        ]
        return judged, list(dict.fromkeys([*judge.unjudged, *skipped]))

    def _untracked(self, subject: Subject) -> Iterator[str]:
        """The nouns of a subject and of its landmarks that only a second look could find."""
        scene, noun, kind = self.leaves.scene, subject.noun, kind_named(subject.noun)
        facts, named = scene.description.facts, covered(scene, noun)
        if "vocabulary" not in facts:  # Imported tracks are all that the user asks about.
            return
        sought = facts.get("classes") or facts["vocabulary"]
        above = kind.ancestors if kind else {noun}
        taught = any(
            kind_of(name).name in above - {ANYTHING}
            or noun in kind_of(name).ancestors
            or name == noun
            for name in sought
        )
        large = kind is not None and (kind.height >= _LARGE or "animal" in above) and kind.moves
        tracked = noun == ANYTHING or (named | (taught & broader(scene, noun))).any()
        if not tracked and facts.get("classes") and not taught:
            self._not_looked_for[noun] = "--classes left it out"
        elif not (
            tracked
            or (taught and large)
            or facts.get("classes")
            or (kind and kind.role == "scenery")
        ):
            yield noun
        elif not tracked:
            return
        for condition in subject.conditions:
            for node in own_nodes(condition):
                for other in node.others if isinstance(node, tree.Relation) else ():
                    yield from self._untracked(other)

    def _look_again(
        self,
        description: Description,
        tracks: Artifact,
        nouns: list[str],
        site: Site,
        may_look: bool,
    ) -> None:
        from stages.second_look import SecondLook

        look = SecondLook(tracks, description)
        try:
            sightings = look.find(nouns) if may_look else look.known(nouns)
            self._not_looked_for |= {noun: _NEEDS_A_LOOK for noun in nouns if noun not in sightings}
        except RmotError as error:
            sightings = look.known(nouns)
            self._not_looked_for |= {n: f"{UNSOUGHT} {error}" for n in nouns if n not in sightings}
        seen = [sighting.outside(site, description.source) for sighting in sightings.values()]
        seen = [sighting for sighting in seen if len(sighting.boxes)]
        seen.sort(key=lambda sighting: sighting.boxes["track_id"][0].as_py())
        joined = description.joined(more := [sighting.describe(description) for sighting in seen])
        self._sightings = {
            noun: np.array([sighting.scores.get(i, 0.0) for i in joined.track_ids.tolist()])
            for noun, sighting in sightings.items()
        }
        if seen:
            found = description.lacks(joined.track_ids)
            self.leaves = self._leaves_of(Looks(joined), found=found)
            self.found[FOUND] = pa.concat_tables(each.boxes for each in seen).sort_by("frame")
            self.found[FOUND_VIEWS] = pa.concat_tables(
                part for each in more for part in each.view_parts()
            )


def _in_its_senses(scene: Scene, query: Query) -> Query:
    return tree.rewritten(query, lambda n: meant(scene, n) if isinstance(n, Subject) else n)
