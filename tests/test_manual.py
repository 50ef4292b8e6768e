"""Every `rmot` command and Python example in the manual runs, on small stand-ins for its files."""

import json
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from stages.media import open_video
from tests import room
from tests.rmot_cli.clips import write_clip
from tests.stages.refer.trained.conftest import write_dataset

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(language, text, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(
        re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S), 1
    )
    # Python that imports neither `rmot` nor `Path` is a sketch, not a program.
    if re.search("^rmot |^from pathlib|^import rmot", text, re.M)
]


def shell(rmot, text):
    for line in text.splitlines():
        if line.startswith("rmot review"):  # It would serve until Ctrl-C.
            with patch("uvicorn.Server.run"), patch("webbrowser.open"):
                assert "?token=" in rmot(*shlex.split(line, comments=True)[1:]).out
        elif line.startswith("rmot "):
            rmot(*shlex.split(line, comments=True)[1:])


@pytest.fixture(scope="module")
def street(tmp_path_factory, rmot):
    with chdir(tmp_path_factory.mktemp("street")):
        for name in ("street.mp4", "elsewhere/street.mp4", "footage/a.mp4", "footage/may/a.mp4"):
            write_clip(Path(name), count=4)
        write_clip(Path("kitchen.mp4"), count=1)
        Path("frames").mkdir()
        for frame in open_video(Path("street.mp4")).frames([0, 1]):
            Image.fromarray(frame.image).save(f"frames/{frame.number}.png")
        Path("sentences.txt").write_text("a person\nthe bicycle\n")
        shell(rmot, "rmot detect street.mp4 -o detections.parquet")
        shell(rmot, "rmot track detections.parquet -o tracks.parquet")
        shell(rmot, "rmot refer tracks.parquet --queries sentences.txt -o scores.parquet")
        for name in (
            "det.txt",
            "car.txt",
            "person.txt",
            "results/a.txt",
            "answers/a/cars/predict.txt",
        ):
            rmot("export", "tracks.parquet", "--format", "mot", "-o", name)
        return Path.cwd()


@pytest.fixture(scope="module")
def indoors(tmp_path_factory, rmot):
    with chdir(tmp_path_factory.mktemp("indoors")):
        path = room.walk()
        detections = room.film(Path.cwd(), path)
        write_clip(Path("kitchen.mp4"), count=1)
        for name in ("masks.parquet", "boxes.parquet"):
            shutil.copy(detections, name)
        Path("K.txt").write_text("200 0 120\n0 200 90\n0 0 1\n")
        Path("seq-01").mkdir()
        for frame, pose in enumerate(path):
            depth = Image.fromarray(np.uint16(room.view(pose)[2] * 1000))
            depth.save(f"seq-01/frame-{frame:06}.depth.png")
            np.savetxt(f"seq-01/frame-{frame:06}.pose.txt", pose)
        shell(rmot, "rmot lift boxes.parquet -o lifted.parquet")
        shell(rmot, "rmot track lifted.parquet -o tracks.parquet")
        return Path.cwd()


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory, rmot, indoors):
    with chdir(tmp_path_factory.mktemp("benchmark")):
        made = write_dataset(Path.cwd() / "refer-kitti", images=True)
        sentences = [*made.answers, "the red car", "black cars in the left"]
        for text in sentences[-2:]:
            entry = json.dumps({"sentence": text, "label": {"0": [0]}})
            Path(f"refer-kitti/expression/0005/{text.replace(' ', '-')}.json").write_text(entry)
        Path("sentences.txt").write_text("\n".join(sentences))
        truth = "MOT17/train/0005/gt/gt.txt"
        rmot("export", made.tracks, "--format", "mot", "-o", "true.txt")
        rows = [line.split(",")[:6] for line in Path("true.txt").read_text().split()]
        for file in map(Path, (truth, "DanceTrack/train/dancetrack0001/gt/gt.txt")):
            file.parent.mkdir(parents=True)
            file.write_text("".join(f"{','.join(row)},1,1,1\n" for row in rows))
            file.parents[1].joinpath("seqinfo.ini").write_text("[Sequence]\nframeRate=10\n")
        rmot("export", made.tracks, "--format", "kitti", "-o", "KITTI/training/label_02/0001.txt")
        video = "--format mot --video refer-kitti/KITTI/training/image_02/0005 --label car"
        shell(rmot, f"rmot import true.txt {video} --as detections -o detections.parquet")
        shell(rmot, f"rmot import true.txt {video} --as tracks -o tracks.parquet")
        for folder in (".", "runs/0005", "other-runs/0005"):
            shell(
                rmot,
                f"rmot refer tracks.parquet --queries sentences.txt -o {folder}/scores.parquet",
            )
        shutil.copytree("refer-kitti/runs", "training-runs")
        for file in indoors.glob("lifted*.parquet"):
            shutil.copy(file, file.name)
        return Path.cwd()


@pytest.mark.parametrize(("language", "text"), EXAMPLES)
def test_an_example_runs(language, text, request, rmot, tmp_path, monkeypatch):
    if re.search("--truth|truth=|rmot train", text):
        files = "benchmark"
    else:
        files = "indoors" if re.search(r"rmot lift|scene\.", text) else "street"
    shutil.copytree(request.getfixturevalue(files), tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    if "north arm" in text:
        (site,) = re.findall(
            r"```toml\n(.*?)```", (ROOT / "docs/surveys.md").read_text("utf-8"), re.S
        )
        Path("site.toml").write_text(re.sub("start = .*", "", site))
    if language == "sh":
        shell(rmot, text)
    else:
        exec(text, {})
    assert all(Path(name).exists() for name in re.findall(r" -o (\S+)", text))


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("docs/jobs/*.md"))], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
