"""The fastest peer: `yolo track` with YOLO26n in OpenVINO, ByteTrack, and its video written.

Its weights are random, so it finds nothing, and pays for no tracking or drawing: that favours it.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

_SIZE = [384, 640]
_START = "import sys; sys.modules['openvino_telemetry'] = None; from ultralytics import YOLO; "


def export(folder: Path) -> None:
    _python(folder, f"YOLO('yolo26n.yaml').export(format='openvino', imgsz={_SIZE})")


def seconds(video: Path, folder: Path) -> float:
    """By the clock, for the whole process. `export` has filled `folder`."""
    options = f"tracker='bytetrack.yaml', imgsz={_SIZE}, save=True, stream=True, verbose=False"
    code = f"[0 for _ in YOLO('yolo26n_openvino_model', 'detect').track(sys.argv[1], {options})]"
    start = time.perf_counter()
    _python(folder, code, video.absolute())
    return time.perf_counter() - start


def _python(folder: Path, code: str, *arguments: Path) -> None:
    quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(folder)}
    command = [sys.executable, "-c", _START + code, *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | quiet, check=True, capture_output=True)
