"""The features of a track's verdict: each part's evidence, and how the track stands among rivals.

Someone who asks expects that the thing may be there, and may not. So a track is also judged against
the other tracks of its video, and by the whole phrase as one caption.
"""

import numpy as np

from stages.common.boxes import Array
from stages.judge.evidence import Evidence, Features, log_sigmoid, weigh
from stages.judge.leaves import Leaves
from stages.judge.looks import embed_phrases, margins
from stages.judge.measures import ROUGH
from stages.judge.nouns import broader, covered, noun_caption, own_caption, solidity
from stages.judge.ruling import CAPTION
from stages.judge.scene import Scene
from stages.language import tree
from stages.language.tree import Subject
from stages.models.embedder import DEFAULT_EMBEDDER

_RIVALS = 200
"""The likeliest tracks, which every other is compared with. It bounds the cost in a long video."""
_CROWD = 100
"""Candidates. The weights are fitted on short clips, so more than this add no more doubt."""
_UNLIKE, _ALIKE = 0.8, 0.93
"""Cosines of two tracks' embeddings: of things that are seldom one, and that mostly are."""
_TOPICS = {
    "label": ("named", "anything", "agent"),
    "noun": ("misnamed", "sighted"),
    "sort": ("sort", "sex"),
    "role": ("sort of person",),
    "colour": ("colour", "colour of clothes", "colour of part"),
    "look": ("look", "wears", "has", "plain clothes", "number", "writing"),
    "action": ("action", "sequence"),
    "setting": ("setting", "unboxed landmark", "pictured"),
    "scenery": ("scenery",),
    "motion": ("moving", "speed", "turn", "visibility", "sway", "direction", "depth", "always"),
    "relation": ("relation", "fixture", "count"),
    "rank": ("rank",),
    "place": ("place", "distance", "size", "measured"),
}
"""The leaves whose evidence the verdict takes together."""
_PICTURED = "noun", "sort", "role", "colour", "look", "action", "setting"
_SORTS = {
    "ranked": (tree.Rank,),
    "negated": (tree.Not,),
    "timed": (tree.Then, tree.For, tree.During, tree.Always),
    "related": (tree.Relation,),
}
"""Sorts of sentence, by a node that they have."""


def verdict_features(
    leaves: Leaves, subject: Subject, evidence: Evidence, odds: Array, peaks: Array, tracks: Array
) -> Features:
    """Features for `tracks`, given the log-odds of each and the window in which it peaks."""
    own = odds.clip(max=4)
    caption = _caption(leaves, subject, tracks, own)
    return (
        caption
        | _contest(leaves, tracks, own + caption["caption behind"] / 2)
        | _parts(leaves, evidence, peaks, own)
        | _salience(leaves.scene, tracks, own)
        | {"own": own, "blurred": 1 - leaves.looks.clarity[tracks]}
    )


def _contest(leaves: Leaves, tracks: Array, merit: Array) -> Features:
    """How each track's log-odds stand to those of the others."""
    begins, ends = leaves.scene.lifetimes[tracks].T
    pooled, top = leaves.looks.of(tracks), np.argsort(-merit, kind="stable")[:_RIVALS]
    at_once = (begins[:, None] < ends[top] - 0.5) & (begins[top] < ends[:, None] - 0.5)
    at_once &= top != np.arange(len(tracks))[:, None]
    rival = np.where(at_once.any(1), merit[top][at_once.argmax(1)], -np.inf)
    cosines = (pooled @ pooled[top].T).clip(0.5)
    # A track that looks like a better one, and is never seen with it, may be the same thing.
    alike = ((cosines - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)
    gains = (merit[top].clip(max=3) - merit[:, None]).clip(0, 4).astype(np.float32)
    best, second = np.r_[merit[top[:2]], -np.inf][:2]
    return {
        "best": np.full(len(tracks), best.clip(-5, 4)),
        "lead of the best": np.full(len(tracks), min(best - second, 4)),
        "behind the best": (merit - best).clip(-5),
        "behind a rival": (merit - rival).clip(-4, 0),
        "ahead of a rival": (merit - rival).clip(0, 4),
        "twin": (alike * ~at_once * gains).max(1),
        "fellow": (alike * at_once * gains).max(1),
        "unlike the best": 10 * (1 - cosines[:, 0]),
        "unlike its rivals": 10 * (1 - (cosines * at_once).max(1).clip(0.7)),
        "likely ones": np.full(len(tracks), np.log1p(min((merit > best - 1).sum(), 20))),
        "crowd": np.full(len(tracks), crowd(len(tracks))),
    }


def crowd(candidates: int) -> float:
    return np.log(min(candidates, _CROWD)) - 1


def _behind(values: Array, own: Array) -> Array:
    """Each value less the best among the tracks that have a chance."""
    return (values - values[own > own.max() - 3].max()).clip(-4, 0)


def _caption(leaves: Leaves, subject: Subject, tracks: Array, own: Array) -> Features:
    looks, caption, plain = leaves.looks, own_caption(subject), noun_caption(subject.noun)
    seen = looks.seen[tracks]
    if not seen.any() or not caption:
        return {"caption behind": np.zeros(len(tracks))}
    found = margins(looks.space, looks.of(tracks), caption, plain)
    features = {f"caption {name}": values.clip(-6, 6) * seen for name, values in found.items()}
    return features | {
        "captioned": seen.astype(float),
        "caption behind": _behind(found["gain"], own) * seen,
        "caption level behind": _behind(found["level"], own) * seen,
    }


def _parts(leaves: Leaves, evidence: Evidence, windows: Array, own: Array) -> Features:
    """For each topic: whether it is asked about, its log-probability, and its margin.

    What holds for the whole scene has no margin, so the verdict can tell it from a near miss.
    """
    features, each = dict[str, Array](), [np.full(len(windows), np.nan)]
    for term in evidence.terms:
        if not (known := (rows := term.rows[windows]) >= 0).any():
            continue
        logits = np.full(len(windows), np.nan)
        values = {name: values[rows[known]] for name, values in term.features.items()}
        logits[known] = term.sign * weigh(leaves.weights, term.leaf, values)
        topic = next(name for name, members in _TOPICS.items() if term.leaf in members)
        each.append(logits)
        features[topic] = features.get(topic, 0) + np.nan_to_num(log_sigmoid(logits.clip(-6)))
        if "brief" in term.features and term.sign > 0:
            features["brief action"] = known * term.features["brief"][0]
        features[f"asked {topic}"] = np.maximum(features.get(f"asked {topic}", 0), known)
    for topic in _TOPICS.keys() & features.keys():
        features[f"{topic} behind"] = _behind(features[topic], own)
    # The best at one part may fail another: one has the red coat, and someone else jumps.
    gaps = {
        f"{topic} behind anyone": (
            features[topic] - features[topic].max(initial=-9, where=features[f"asked {topic}"] > 0)
        ).clip(-4, 0)
        for topic in _PICTURED
        if topic in features
    }
    logits = np.nan_to_num(each, nan=np.inf)
    return (
        features
        | gaps
        | {
            "furthest behind": np.min([np.zeros(len(windows)), *gaps.values()], 0),
            "weakest": logits.min(0).clip(-4, 3),
            "parts": np.isfinite(logits).sum(0).clip(1, 6) - 3.0,
            "firm parts": (np.isfinite(logits) & (logits > 1.5)).sum(0).clip(0, 4) - 1.0,
        }
    )


def _salience(scene: Scene, tracks: Array, own: Array) -> Features:
    salience = scene.salience[tracks]
    return solidity(scene, tracks) | {
        "salience": (salience - np.log(0.1)).clip(-3, 2),
        "less salient": _behind(salience, own),
        "mobile": scene.mobile[scene.starts[tracks]].astype(float),
    }


def sentence_features(leaves: Leaves, subject: Subject, candidates: int) -> Features:
    """One row. The ruling knows only the default embedder's captions."""
    scene, nodes = leaves.scene, list(tree.walk(subject))
    of_its_kind = (covered(scene, subject.noun) | broader(scene, subject.noun))[~leaves.found].sum()
    own = ~leaves.found[scene.owners]
    values = {
        subject.number: True,
        "bare noun": not subject.conditions,
        **{name: any(isinstance(node, each) for node in nodes) for name, each in _SORTS.items()},
        "subtle": any(isinstance(node, tree.Motion) and node.how in ROUGH for node in nodes),
        "ruled out": np.log1p(np.clip(of_its_kind - candidates, 0, _CROWD)),
        "driving": (scene.motion.ego_speed[own] > 3).sum() / max(own.sum(), 1),
        "shaky": scene.camera_shake[own].sum() / max(own.sum(), 1),
        "no candidate": not candidates,
        "all ruled out": bool(of_its_kind and not candidates),
    }
    features = {name: np.array([value], float) for name, value in values.items()}
    looks, caption = leaves.looks, own_caption(subject)
    caption = caption if subject.conditions else noun_caption(subject.noun)
    if caption and candidates and looks.seen.any() and looks.space.ref.name == DEFAULT_EMBEDDER:
        features[CAPTION] = embed_phrases(looks.space, caption)
    return features
