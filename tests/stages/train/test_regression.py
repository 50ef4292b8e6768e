"""The judge's fitting, on examples drawn from known weights."""

import numpy as np
import pytest
from scipy.special import expit

from stages.train.judge.regression import Factors, fit_product

PRIOR = {"noun": {"bias": 0.0}, "colour": {"bias": 0.0, "rare": -2.5}}


def examples(count):
    """A thing is meant if it has the noun and, where that is asked, lacks the colour."""
    random = np.random.default_rng(0)
    noun, colour = random.normal(size=(2, count))
    asked = np.arange(count) % 2 == 0
    chances = expit(1 + 2 * noun) * np.where(asked, expit(-(3 * colour - 0.5)), 1)
    factors = Factors()
    rows = factors.add_examples(random.random(count) < chances, np.ones(count))
    factors.add(rows, "noun", {"odds": noun}, 1)
    factors.add(rows[asked], "colour", {"share": colour[asked]}, -1)
    return factors


def test_each_leaf_is_learned_from_answers_to_whole_sentences():
    fitted = fit_product([examples(20_000)], PRIOR, 0.1)
    assert fitted["noun"] == pytest.approx({"bias": 1, "odds": 2}, abs=0.15)
    assert fitted["colour"] == pytest.approx({"bias": -0.5, "share": 3, "rare": -2.5}, abs=0.3)


def test_a_few_examples_hardly_move_the_prior():
    assert abs(fit_product([examples(6)], PRIOR, 8)["colour"]["share"]) < 0.2
