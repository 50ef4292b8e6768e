"""Training the tagger on sentences drawn from `grammar/`.

Run `python -m stages.refer.language.training` after changing a rule: four minutes on one core.
"""

import random
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from stages.common.models.minilm import encode
from stages.refer.language.nouns import anchors
from stages.refer.language.tagger import DILATIONS, FILLER, LAYERS, UNSPACED, WEIGHTS, plain

_SENTENCES = {"en": 9000, "de": 600, "es": 600, "fr": 500, "ru": 300, "zh": 500}
_DRILLS = 2200
_LONGEST = 16
"""Words."""
_WIDTH, _EPOCHS, _BATCH = 128, 15, 64
_IGNORED = -100

Words = list[tuple[str, str]]
"""Each word with its tag."""
Example = tuple[torch.Tensor, list[str], bool]
"""MiniLM's states, each piece's tag, and whether the sentence is foreign."""


def draw(language: str, count: int, rule: str = "sentence") -> Iterator[Words]:
    text = (Path(__file__).with_name("grammar") / f"{language}.toml").read_text("utf-8")
    rules = {name: choices.split("|") for name, choices in tomllib.loads(text).items()}
    rules.setdefault("NOUN", [word + end for word in anchors() for end in ("", "", "s")])
    chance = random.Random(language)
    while count:
        if len(words := list(_expand(rule, FILLER, rules, chance))) <= _LONGEST:
            count -= 1
            yield words


def _expand(
    rule: str, tag: str, rules: Mapping[str, list[str]], chance: random.Random
) -> Iterator[tuple[str, str]]:
    name = rule.partition(".")[0]
    tag = name.lower().replace("_", " ") if name.isupper() else tag
    for other, filler, word in re.findall(r"<(.+?)>|\((.+?)\)|(\S+)", chance.choice(rules[rule])):
        if other:
            yield from _expand(other, tag, rules, chance)
        else:
            yield from ((each, FILLER if filler else tag) for each in (filler or word).split())


def examples(sentences: list[Words], foreign: bool) -> Iterator[Example]:
    texts = [" ".join(word for word, _ in words) for words in sentences]
    texts = [text.replace(" ", "") if UNSPACED.search(text) else text for text in texts]
    texts = [plain(re.sub(r" (?=[-.?!])|(?<=-) ", "", text)) for text in texts]
    for words, tokens in zip(sentences, encode(texts, LAYERS), strict=True):
        # A suffix, as in "red-colored", is part of its word.
        tags = [words[i - 1][1] if word[0] == "-" else tag for i, (word, tag) in enumerate(words)]
        letters = [tag for (word, _), tag in zip(words, tags, strict=True) for _ in word]
        lengths = np.array([len(piece.lstrip("▁")) for piece in tokens.pieces])
        pieces = [
            letters[end - n] or letters[max(end - 1, end - n)]
            for end, n in zip(lengths.cumsum(), lengths, strict=True)
        ]
        yield torch.from_numpy(tokens.states).flatten(1).half(), [FILLER, *pieces, FILLER], foreign


class Tagger(nn.Module):
    def __init__(self, inputs: int, tags: int) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, _WIDTH)
        self.mix = nn.ModuleList(
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=d, dilation=d) for d in DILATIONS
        )
        self.leave = nn.Linear(_WIDTH, tags + 1)

    def forward(self, states: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        if self.training:  # Whole layers drop out, so that the spelling alone is never enough.
            kept = torch.rand(*states.shape[:2], len(LAYERS), 1) > torch.tensor(
                [[0.4], [0.2], [0.1]]
            )
            states = (
                states.unflatten(2, (len(LAYERS), -1)) * kept / kept.float().mean((0, 1))
            ).flatten(2)
        x = nn.functional.dropout(self.enter(states), 0.2, self.training)
        for convolution in self.mix:
            x = x + convolution((x.relu() * present[..., None]).mT).mT
        return self.leave(x.relu())


def train(data: list[Example]) -> None:
    torch.manual_seed(0)
    tags = sorted({tag for _, pieces, _ in data for tag in pieces})
    data = sorted(data, key=lambda example: len(example[1]))
    batches = [data[start : start + _BATCH] for start in range(0, len(data), _BATCH)]
    model = Tagger(data[0][0].shape[1], len(tags))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, _EPOCHS * len(batches))
    for index in torch.cat([torch.randperm(len(batches)) for _ in range(_EPOCHS)]):
        states, pieces, foreign = zip(*batches[index], strict=True)
        wanted = [torch.tensor([tags.index(tag) for tag in row]) for row in pieces]
        targets = pad_sequence(wanted, batch_first=True, padding_value=_IGNORED)
        present = targets != _IGNORED
        logits = model(pad_sequence(states, batch_first=True).float(), present)[present]
        language = torch.tensor(foreign).float()[:, None].expand_as(present)[present]
        loss = nn.functional.cross_entropy(logits[:, :-1], targets[present], label_smoothing=0.05)
        loss += nn.functional.binary_cross_entropy_with_logits(logits[:, -1], language)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    weights = {name: weight.half() for name, weight in model.state_dict().items()}
    save_file(weights, WEIGHTS, {"tags": ",".join(tags)})


def corpus() -> Iterator[Example]:
    for language, count in _SENTENCES.items():
        yield from examples(list(draw(language, count)), language != "en")
    yield from examples(list(draw("en", _DRILLS, "drill")), False)


if __name__ == "__main__":
    train(list(corpus()))
