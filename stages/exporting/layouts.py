"""A training set's labels, as YOLO, COCO and CVAT lay them out. Pictures are in `images/SUBSET`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from stages.common.boxes import Array, centres, sizes
from stages.exporting.coco import write_list

_CVAT_BOX = "xtl", "ytl", "xbr", "ybr"
_TOLERANCE = 1.0
"""Pixels by which a polygon may stray from its mask's edge."""


class Label(NamedTuple):
    class_id: int
    box: Array
    track_id: int | None
    mask: dict[str, Any] | None


class Picture(NamedTuple):
    name: str
    """Its file's, with the suffix."""
    size: tuple[int, int]
    labels: list[Label]


Writer = Callable[[Path, str, Iterable[Picture], Sequence[str], bool], None]
"""Takes the folder, a subset, its pictures, the classes, and whether the set has masks."""


def write_yolo(
    folder: Path, subset: str, pictures: Iterable[Picture], classes: Sequence[str], masks: bool
) -> None:
    """Ultralytics takes boxes or polygons, not both. So a box with no mask is a polygon too."""
    import yaml

    (labels := folder / "labels" / subset).mkdir(parents=True)
    with (folder / f"{subset}.txt").open("w", encoding="utf-8") as listing:
        for name, size, own in pictures:
            shapes = (_outline(x) if masks else [centres(x.box), sizes(x.box)] for x in own)
            lines = (
                " ".join([str(label.class_id), *map("{:.6f}".format, np.divide(shape, size).flat)])
                for label, shape in zip(own, shapes, strict=True)
            )
            (labels / name).with_suffix(".txt").write_text("".join(f"{line}\n" for line in lines))
            listing.write(f"./images/{subset}/{name}\n")
    about = {"train": "train.txt", "val": f"{subset}.txt", "names": dict(enumerate(classes))}
    (folder / "data.yaml").write_text(yaml.safe_dump(about, allow_unicode=True), "utf-8")


def write_coco(
    folder: Path, subset: str, pictures: Iterable[Picture], classes: Sequence[str], masks: bool
) -> None:
    images: list[dict[str, Any]] = []

    def labels() -> Iterator[Label]:
        for number, (name, (width, height), own) in enumerate(pictures, 1):
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            yield from own

    annotations = ({"id": n, "image_id": len(images)} | _coco(x) for n, x in enumerate(labels(), 1))
    (folder / "annotations").mkdir(exist_ok=True)
    with (folder / f"annotations/instances_{subset}.json").open("w", encoding="ascii") as file:
        file.write(f'{{"info": {json.dumps({"description": subset})}, "licenses": []')
        write_list(file, "annotations", annotations)
        write_list(file, "images", images)
        write_list(file, "categories", ({"id": n, "name": c} for n, c in enumerate(classes, 1)))
        file.write("}\n")


def _coco(label: Label) -> dict[str, Any]:
    from pycocotools.mask import area

    return {
        "category_id": label.class_id + 1,
        "bbox": np.r_[label.box[:2], sizes(label.box)].round(2).tolist(),
        "area": float(area(label.mask) if label.mask else sizes(label.box).prod().round(2)),
        "iscrowd": 0,
        "segmentation": label.mask or [],
    } | ({} if label.track_id is None else {"track_id": label.track_id})


def write_cvat(
    folder: Path, subset: str, pictures: Iterable[Picture], classes: Sequence[str], masks: bool
) -> None:
    """CVAT for images 1.1, with a polygon in place of each box that has a mask."""
    task = SubElement(meta := Element("meta"), "task")
    SubElement(task, "mode").text, names = "annotation", SubElement(task, "labels")
    for name in classes:
        SubElement(SubElement(names, "label"), "name").text = name
    with (folder / f"{subset}.xml").open("w", encoding="utf-8") as file:
        file.write(f"<annotations>\n<version>1.1</version>\n{tostring(meta, 'unicode')}\n")
        for number, (name, size, own) in enumerate(pictures):
            about = {"id": number, "name": name, "width": size[0], "height": size[1]}
            image = Element("image", {key: str(value) for key, value in about.items()})
            for label in own:
                shape = {k: f"{v:.2f}" for k, v in zip(_CVAT_BOX, label.box, strict=True)}
                if label.mask:
                    shape = {"points": ";".join(f"{x:.2f},{y:.2f}" for x, y in _outline(label))}
                shape |= {"label": classes[label.class_id], "occluded": "0", "z_order": "0"}
                SubElement(image, "polygon" if label.mask else "box", shape)
            file.write(f"{tostring(image, 'unicode')}\n")
        file.write("</annotations>\n")


def _outline(label: Label) -> Array:
    """(n, 2) corners around the largest part of its mask, or else around its box."""
    import cv2
    from pycocotools.mask import decode

    if label.mask:
        pixels = np.ascontiguousarray(decode(label.mask))
        parts = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        for largest in sorted(parts, key=cv2.contourArea)[-1:]:
            if len(corners := cv2.approxPolyDP(largest, _TOLERANCE, True)) > 2:
                return corners[:, 0] + 0.5
    return label.box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


LAYOUTS: dict[str, Writer] = {"yolo": write_yolo, "coco": write_coco, "cvat": write_cvat}
