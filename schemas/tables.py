"""The columns that each kind of artifact must have. A stage may add more."""

import pyarrow as pa

BOX = ("x1", "y1", "x2", "y2")

_DETECTIONS = [
    pa.field("frame", pa.int32()),
    pa.field("time", pa.float64()),
    *(pa.field(name, pa.float64()) for name in BOX),
    pa.field("score", pa.float32()),
    pa.field("label", pa.string()),
]
MASK = pa.field("mask", pa.struct([("size", pa.list_(pa.int32())), ("counts", pa.string())]))
"""COCO's compressed run-length code; `size` is (height, width)."""
POINTS = pa.field("points", pa.list_(pa.list_(pa.float32())))
"""Some of the object's points in the world, each (x, y, z)."""
CROP = pa.field(
    "crop", pa.struct([*((name, pa.int32()) for name in BOX), ("sharpness", pa.float32())])
)
"""The part of the frame around a box that `detect` kept as a picture. Null for most boxes."""
STRIPES = pa.field("stripes", pa.list_(pa.uint8()))
"""The colours of a box from top to bottom, in the frames that the detector saw."""
_LIFTED = [
    *(pa.field(name, pa.float32()) for name in ("x", "y", "z", "dx", "dy", "dz")),
    pa.field("map_id", pa.int32()),
    POINTS,
]
_TRACKS = [*_DETECTIONS, pa.field("track_id", pa.int64())]
_SCORES = [
    *_TRACKS,
    pa.field("query", pa.string()),
    pa.field("relevance", pa.float32()),
    pa.field("match", pa.bool_()),
]

SCHEMAS = {
    "detections": pa.schema(_DETECTIONS),
    "masks": pa.schema([*_DETECTIONS, MASK]),
    "lifted": pa.schema([*_DETECTIONS, MASK, *_LIFTED]),
    "tracks": pa.schema(_TRACKS),
    "scores": pa.schema(_SCORES),
    "calibrated": pa.schema(_SCORES),
}
"""The artifacts with a row for each box. Their rows are in order of `frame`."""

MADE_BY = {
    "detections": "detect",
    "masks": "segment",
    "lifted": "lift",
    "tracks": "track",
    "described": "describe",
    "scores": "refer",
    "calibrated": "calibrate",
}


def conform(table: pa.Table, kind: str) -> pa.Table:
    """Put the kind's columns first, with their types. Other columns follow as they are."""
    required = SCHEMAS.get(kind, pa.schema([]))
    extra = [field for field in table.schema if field.name not in required.names]
    schema = pa.schema([*required, *extra])
    return table.select(schema.names).cast(schema)
