from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from stages.models import blip
from stages.models.encoders import unit
from stages.models.hub import BLIP, load_pretrained, model_folder
from stages.models.owl import CLIP_DEVIATION, CLIP_MEAN
from stages.models.verifier import VisualQuestion
from tests.squares import BLUE, RED

QUESTIONS = ["is this red?", "is this picture painted blue?", "is this red?"]
ROWS = np.array([0, 0, 1])


def as_jpeg(image):
    Image.fromarray(image).save(jpeg := BytesIO(), "JPEG", quality=100)
    return jpeg.getvalue()


def test_it_answers_as_transformers_does(tmp_path):
    import torch
    from transformers import AutoTokenizer, BlipForQuestionAnswering

    images = np.stack([np.full((blip.SIDE, blip.SIDE, 3), hue, np.uint8) for hue in (RED, BLUE)])
    jpegs = [*map(as_jpeg, images)]
    asked = [VisualQuestion(text, (jpegs[row],)) for row, text in zip(ROWS, QUESTIONS, strict=True)]
    *logits, both = blip.Blip(BLIP).log_odds([*asked, VisualQuestion(QUESTIONS[0], (*jpegs,))])
    assert both == pytest.approx((logits[0] + logits[2]) / 2)
    assert [logit > 0 for logit in logits] == [True, False, False]

    model = load_pretrained(BlipForQuestionAnswering, BLIP)
    tokenizer = AutoTokenizer.from_pretrained(model_folder(BLIP))
    pixels = torch.tensor((images / 255 - CLIP_MEAN) / CLIP_DEVIATION).permute(0, 3, 1, 2).float()
    start = torch.tensor([[model.config.text_config.bos_token_id]])
    with torch.no_grad():
        grid = model.vision_model.embeddings.position_embedding
        middle = [0, *(1 + 24 * row + column for row in range(5, 19) for column in range(5, 19))]
        grid.data = grid[:, middle]
        patches = model.vision_model(pixels)[0]
        for logit, row, text in zip(logits, ROWS, QUESTIONS, strict=True):
            ids = tokenizer(text, return_tensors="pt")["input_ids"]
            ids[0, 0] = 30523  # BLIP's own code begins a question with [ENC].
            question = model.text_encoder(ids, encoder_hidden_states=patches[row, None])[0]
            words = model.text_decoder(start, encoder_hidden_states=question).logits[0, 0]
            yes, no = words[tokenizer.convert_tokens_to_ids(["yes", "no"])]
            assert abs(logit - float(yes - no)) < 0.3
            said, state = blip.answer_with_state(text, jpegs[row], tmp_path)
            assert said == pytest.approx(logit, abs=0.02)
            assert state @ unit(question[0].mean(0).numpy()) == pytest.approx(1, abs=0.01)
