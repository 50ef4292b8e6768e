"""Which labelled object each of a clip's boxes is on."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from stages.common.boxes import boxes_of, iou

_FOUND_IOU = 0.3
"""The overlap at which a box is on a labelled object. It is low, as the labels are rough."""


def labelled_boxes(boxes: pa.Table, labels: dict) -> Iterator[tuple[str, pa.Table, list[str]]]:
    """Each key frame, its boxes, and the name of the object that each is on, or nothing."""
    for frame, objects in labels["frames"].items():
        own = boxes.filter(boxes["frame"].to_numpy() == int(frame))
        overlaps = iou(boxes_of(own), np.reshape(list(objects.values()), (-1, 4)))
        names = [[*objects][r.argmax()] if r.max(initial=0) >= _FOUND_IOU else "" for r in overlaps]
        yield frame, own, names
