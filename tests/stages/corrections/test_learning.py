"""Learning from answers, on embeddings in two clusters."""

import time

import numpy as np

from stages.corrections.learning import Learner, Tracks
from stages.models.encoders import unit


def things(logits, kinds):
    noise = 0.005 * np.random.default_rng(0).standard_normal((len(kinds), 768), np.float32)
    embeddings = unit(np.eye(768, dtype=np.float32)[[*kinds]] + noise + 0.036)
    return Tracks(np.arange(len(kinds)), np.array(logits, float), embeddings)


def taught(count, about_looks=True):
    """The judge takes the first kind for the second, and the other way round."""
    kinds = np.arange(count) % 2
    return Learner(things(2 * kinds - 1, kinds), kinds == 0, about_looks)


def test_a_few_answers_turn_the_look_alikes():
    others = things([-1, 1, -12], [0, 1, 0])
    assert np.sign(learned := taught(4).logits(others)).tolist() == [1, -1, -1]
    assert learned[2] == -12
    assert taught(0).logits(others).tolist() == [-1, 1, -12]


def test_fewer_answers_change_the_order_but_no_match():
    learned = taught(2).logits(things([-1, -0.5, 0.5, 1], [0, 1, 0, 1]))
    assert learned[1] < learned[0] < 0 < learned[3] < learned[2]


def test_noes_elsewhere_leave_the_one_video_that_has_the_kind():
    """Its matches look somewhat like what was refused, as motorbikes look like bicycles."""
    refused = things(np.zeros(10), np.zeros(10, int))
    learner = Learner(refused, np.zeros(10, bool), True)
    embedding = unit(refused.embeddings[:1] + 0.9 * np.eye(768, dtype=np.float32)[[1]])
    assert 0.7 < (embedding @ refused.embeddings[0]).item() < 0.8
    assert learner.logits(Tracks(np.array([99]), np.array([2.0]), embedding)) > 0
    assert learner.logits(things([2], [0])._replace(videos=np.array([99]))) < 0


def test_no_likeness_overrules_what_boxes_settle():
    assert taught(40, about_looks=False).logits(things([-6, 6], [0, 1])).tolist() == [-6, 6]


def test_the_next_question_is_the_doubtful_one_that_many_are_like():
    others = things([0, 0, 0.3, 0.3, 0.3, 0.3, 8], [0, 2, 3, 3, 3, 3, 3])
    learner = taught(10)
    assert learner.worth_asking(others, others.logits).argmax() in (2, 3, 4, 5)


def test_an_archive_is_reordered_in_under_two_seconds():
    others, start = things(np.zeros(50_000), np.arange(50_000) % 2), time.process_time()
    assert ((taught(100).logits(others) > 0) == (np.arange(50_000) % 2 == 0)).all()
    assert time.process_time() - start < 2
