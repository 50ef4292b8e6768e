"""What the numbers of each of transformers' depth models mean. Its configs seldom say."""

from typing import Any

from schemas.errors import RmotError

_METRES = ("depth_pro", "glpn", "tipsv2_dpt", "zoedepth")


def gives_metres(name: str, config: Any) -> bool:
    """True for depth in metres, and False for inverse depth of unknown scale and shift."""
    if config.model_type in _METRES:
        return True
    if config.model_type == "depth_anything":
        return config.depth_estimation_type == "metric"
    if config.model_type == "dpt":  # DINOv2's heads were taught NYU's or KITTI's metres.
        return getattr(config.backbone_config, "model_type", None) == "dinov2"
    # CHMv2 gives the height of trees, and Prompt Depth Anything needs a depth map to refine.
    raise RmotError(
        f"{name} is a {config.model_type} model, which is not known to give depth from a picture "
        "alone. Give Depth Anything, Depth Pro, DPT, GLPN, TIPSv2 or ZoeDepth, or --depth."
    )
