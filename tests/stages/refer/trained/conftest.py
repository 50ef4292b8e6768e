"""A small dataset in Refer-KITTI's layout, and a small CLIP with random weights."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from schemas.provenance import Source
from tests.samples import write_boxes

WIDTH, HEIGHT, FRAMES = 192, 64, 24
PAINTS = {"red": (220, 30, 30), "blue": (30, 30, 220)}
TRAINING, HELD_OUT = ("0001", "0002", "0003", "0004", "0006"), "0005"


def write_sequence(root, name, images):
    """Four boxes, red or blue, two to each side. Two move. Every third frame has an image."""
    rng = np.random.default_rng(int(name))
    paints = rng.permutation(["red", "red", "blue", "blue"])
    moving = rng.permutation([True, True, False, False])
    frames, ids = np.repeat(np.arange(FRAMES), 4), np.tile(np.arange(4), FRAMES)
    left = (np.array([8, 48, 112, 152]) + rng.integers(0, 4, 4))[ids] + moving[ids] * frames / 2
    top = rng.integers(10, 30, 4)[ids]
    boxes = np.column_stack([left, top, left + 22, top + 22])
    labels = root / "KITTI/labels_with_ids/image_02" / name
    footage = root / "KITTI/training/image_02" / name
    for folder in (labels, footage, root / "expression" / name):
        folder.mkdir(parents=True)
    size = (WIDTH, HEIGHT) if images else (1242, 375)
    for frame in range(FRAMES):
        image, own = np.full((HEIGHT, WIDTH, 3), 120, np.uint8), boxes[frames == frame]
        for paint, (x1, y1, x2, y2) in zip(paints, own.astype(int), strict=True):
            image[y1:y2, x1:x2] = PAINTS[paint]
        if images and frame % 3 == 0:
            Image.fromarray(image).save(footage / f"{frame:06d}.png")
        shares = np.column_stack([own[:, :2], own[:, 2:] - own[:, :2]]) / ([WIDTH, HEIGHT] * 2)
        np.savetxt(labels / f"{frame:06d}.txt", np.column_stack([[0] * 4, range(4), shares]))
    answers = {f"{paint} cars": paints == paint for paint in PAINTS} if images else {}
    answers |= {"moving cars": moving, "cars on the left": np.arange(4) < 2}
    for sentence, meant in answers.items():
        label = {frame: np.flatnonzero(meant).tolist() for frame in range(FRAMES)}
        file = root / "expression" / name / f"{sentence.replace(' ', '-')}.json"
        file.write_text(json.dumps({"sentence": sentence, "label": label}))
    boxes = boxes * np.tile(size, 2) / ([WIDTH, HEIGHT] * 2)
    return SimpleNamespace(footage=footage, frames=frames, ids=ids, boxes=boxes, answers=answers)


def write_dataset(root, images):
    for name in (*TRAINING, HELD_OUT):
        made = write_sequence(root, name, images)
        source = Source(name, width=1242, height=375, fps=10.0)
        where = {"video": made.footage} if images else {"source": source}
        tracks = root / "runs" / name / "tracks.parquet"
        tracks.parent.mkdir(parents=True)
        write_boxes(tracks, "tracks", made.frames, made.boxes, track_id=made.ids + 1, **where)
    answers = {text: set(np.flatnonzero(meant) + 1) for text, meant in made.answers.items()}
    return SimpleNamespace(root=root, tracks=tracks, answers=answers)


@pytest.fixture(scope="session")
def painted(tmp_path_factory):
    """The dataset's `root`, the held-out video's `tracks`, and their `answers`."""
    return write_dataset(tmp_path_factory.mktemp("painted"), images=True)


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    """The same with no images."""
    return write_dataset(tmp_path_factory.mktemp("unseen"), images=False)


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("clip")
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    pieces = ["<|startoftext|>", *letters, "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer({piece: n for n, piece in enumerate(pieces)}, [])
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer).save_pretrained(folder)
    tower = {"intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    marks = {"vocab_size": len(pieces), "bos_token_id": 0, "eos_token_id": len(pieces) - 1}
    config = transformers.CLIPConfig(
        text_config=tower | marks | {"hidden_size": 16, "max_position_embeddings": 24},
        vision_config=tower | {"hidden_size": 24, "image_size": 64, "patch_size": 8},
    )
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    return folder
