"""The judge's accuracy against the amount of training data, cross-validated by source.

The candidates and their best windows are those of the shipped weights. The leaves and the networks
are fitted anew for each fold and amount, with no review.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from benchmarks.bench import Figures
from benchmarks.everyday.examples import everyday
from stages.judge.evidence import shipped_weights
from stages.judge.ruling import SURE_ODDS, rule
from stages.train.judge import Labelled, fit_leaves, labelled
from stages.train.judge.rulings import fit_networks

_FOLDS = 3
_SHARES = {"eighth": 8, "quarter": 4, "half": 2, "all": 1}
"""Every so many of a fold's training clips are used."""


def field_curve(tracks: Mapping[Path, Path]) -> Figures:
    """From each clip's labels to its tracks. Only the sentences that labellers wrote are scored."""
    examples = (everyday(*each, may_look=False, absent=False) for each in tracks.items())
    sentences = list(labelled(examples, shipped_weights()))
    sources = {path.stem: json.loads(path.read_bytes())["source"]["repository"] for path in tracks}
    return {name: _figures(sentences, sources, every) for name, every in _SHARES.items()}


def _figures(sentences: Sequence[Labelled], sources: Mapping[str, str], every: int) -> Figures:
    marks, amounts = [], []
    for fold in range(_FOLDS):
        tested = {
            clip for clip, source in sources.items() if crc32(source.encode()) % _FOLDS == fold
        }
        taught = {*sorted(sources.keys() - tested)[::every]}
        training = [each for each in sentences if each.video in taught]
        weights = fit_leaves(training, shipped_weights())
        networks = fit_networks([each.reweighed(weights).case(False) for each in training])
        amounts.append(sum(not each.truth.is_made_up for each in training))
        for each in (s for s in sentences if s.video in tested and not s.truth.is_made_up):
            case = each.reweighed(weights).case(False)
            ruling = rule(networks, case.features, case.sentence)
            is_absent = case.f1(np.zeros(len(case.right), bool))
            marks.append((case.f1(ruling.logits > 0), is_absent, ruling.sureness >= SURE_ODDS))
    f1, absent, sure = np.transpose(marks)
    return {
        "sentences": round(np.mean(amounts)),
        "F1": 100 * f1[absent == 0].mean(),
        "empty": 100 * f1[absent == 1].mean(),
        "sure": 100 * sure.mean(),
        "right": 100 * (f1[sure == 1] >= 0.5).mean(),
    }
