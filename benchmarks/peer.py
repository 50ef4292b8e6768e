"""`rmot run` against `yolo track`, side by side: python -m benchmarks.peer DATA OUTPUT.json.

Each takes its turn several times, and its median counts. Both are timed again held to AVX2.
"""

import json
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

from benchmarks import yolo_track
from benchmarks.speed import PEOPLE, hota, timed
from schemas.artifact import Artifact
from stages.models.vocabulary import COCO

_TURNS = 3
_CPUS = {"native": {}, "avx2": {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"}}
_CLIPS = {
    "people": ("MOT17-09.mp4", PEOPLE),
    "cars": ("car-detection.mp4", ("-q", "the white car")),
}


def d_fine_nano(folder: Path) -> Path:
    """D-FINE-N's architecture, with random weights that find nothing, as the peer's do."""
    import torch
    import transformers as t

    backbone = t.HGNetV2Config(
        stem_channels=[3, 16, 16],
        stage_in_channels=[16, 64, 256, 512],
        stage_mid_channels=[16, 32, 64, 128],
        stage_out_channels=[64, 256, 512, 1024],
        hidden_sizes=[64, 256, 512, 1024],
        stage_num_blocks=[1, 1, 2, 1],
        stage_numb_of_layers=[3] * 4,
        use_learnable_affine_block=True,
        out_indices=[3, 4],
    )
    config = t.DFineConfig(
        backbone_config=backbone,
        id2label=dict(enumerate(COCO)),
        encoder_in_channels=[512, 1024],
        feat_strides=[16, 32],
        encode_proj_layers=[1],
        num_feature_levels=2,
        decoder_in_channels=[128, 128],
        decoder_n_points=[6, 6],
        decoder_layers=3,
        freeze_backbone_batch_norms=False,
        hidden_expansion=0.34,
        depth_mult=0.5,
        **dict.fromkeys(["d_model", "encoder_hidden_dim"], 128),
        **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim"], 512),
    )
    model = t.DFineForObjectDetection(config)
    # Untrained batch norms let the features fade to nothing, and all anchors would tie.
    for norm in (each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        norm.momentum = None
    with torch.no_grad():
        model.train()(torch.rand(2, 3, 640, 640))
    for head in model.class_embed:
        head.bias.data[:] = -20
    model.save_pretrained(folder)
    t.RTDetrImageProcessor().save_pretrained(folder)
    return folder


def compare(data: Path, clip: Path, ask: tuple[str, ...], scratch: Path) -> dict[str, float]:
    light = ("--model", scratch / "d-fine")
    for options in ((), light):  # Models are compiled once on a machine.
        timed("run", clip, *ask, *options, "-o", mkdtemp(dir=scratch))
    peer, ours = [], []
    for _ in range(_TURNS):
        peer.append(yolo_track.seconds(clip, scratch))
        ours.append(timed("run", clip, *ask, "-o", runs := mkdtemp(dir=scratch)))
    figures = {"peer": median(peer), "rmot": median(ours), "ratio": median(peer) / median(ours)}
    figures["light"] = timed("run", clip, *ask, *light, "-o", mkdtemp(dir=scratch))
    if ask == PEOPLE:
        tracks = Artifact.open(Path(runs, clip.stem, "tracks.parquet")).read()
        figures["HOTA"] = hota(data, tracks, range(525))
    return figures


def main(data: Path, output: Path) -> None:
    figures = {}
    with TemporaryDirectory() as name:
        yolo_track.export(scratch := Path(name))
        d_fine_nano(scratch / "d-fine")
        for cpu, variables in _CPUS.items():
            with patch.dict(os.environ, variables):
                figures[cpu] = {
                    key: compare(data, data / "clips" / clip, ask, scratch)
                    for key, (clip, ask) in _CLIPS.items()
                }
    output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
