import numpy as np
import torch

from stages.refer.judging.comparisons import COMPARISONS
from stages.refer.judging.concepts import CONCEPTS
from stages.refer.language import tagger, training
from stages.refer.language.phrases import COLOURS, RELATIONS, SHADES


def test_every_tag_has_a_meaning():
    grammar = {"", "noun", "look", "ego", "and", "or", "not"}
    meant = {*grammar, *COLOURS, *SHADES, *RELATIONS, *CONCEPTS, *COMPARISONS}
    assert set(tagger._weights()[0]) == meant


def test_numpy_runs_what_torch_trained():
    tags, weights = tagger._weights()
    model = training.Tagger(weights["enter.weight"].shape[1], len(tags))
    model.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    ((states, pieces, _),) = training.examples(list(training.draw("en", 1)), False)
    expected = model.eval()(states[None].float(), torch.ones(1, len(pieces)))[0].detach()
    found = tagger._network(states.float().numpy())
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert [tags[index] for index in found[:, :-1].argmax(1)] == pieces
