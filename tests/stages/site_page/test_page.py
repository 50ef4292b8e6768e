"""Drawing a site in a real browser."""

import tomllib

import numpy as np
import pytest

from schemas.errors import RmotError
from stages.site import read_site
from tests.samples import write_video

MARKUP = '</script><img src=x onerror="alert(1)"> {{ 7*7 }} \\ é'


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "yard.mp4", np.zeros((3, 180, 320, 3), np.uint8))


@pytest.fixture
def opened(rmot, page, video, tmp_path):
    def opened():
        rmot("site", video, "-o", tmp_path / "site.html")
        page.goto((tmp_path / "site.html").as_uri())
        return page

    return opened


def on_screen(page, x, y):
    frame = page.locator("#frame").bounding_box()
    return frame["x"] + x * frame["width"] / 320, frame["y"] + y * frame["height"] / 180


def click(page, *points):
    for point in points:
        page.mouse.click(*on_screen(page, *point))


def saved(page, path):
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "site.toml"
    download.value.save_as(path)
    return read_site(path).tables()


def test_what_is_drawn_is_saved(opened, tmp_path):
    page = opened()
    click(page, (10, 20), (100, 20), (324, 184), (10, 20))
    page.keyboard.type(MARKUP)
    page.click("button[value=line]")
    click(page, (0, 90), (200, 95))
    page.keyboard.type("gate")
    page.click("button[value=ground]")
    pixels, metres = (
        [[40, 170], [280, 170], [200, 60], [120, 60]],
        [[0, 0], [7, 0], [7, 40], [0, 40]],
    )
    for point, (x, y) in zip(pixels, metres, strict=True):
        click(page, point)
        assert page.is_disabled("#save")
        page.keyboard.type(str(x))
        page.keyboard.press("Tab")
        page.keyboard.type(str(y))
    page.fill("#north", "30")
    page.fill("#start", "2026-05-01T14:00:00")
    assert page.locator("img").count() == 0
    assert not page.text_content("#problem")
    assert saved(page, tmp_path / "saved.toml") == {
        "start": "2026-05-01T14:00:00",
        "north": 30,
        "size": [320, 180],
        "zones": {MARKUP: [[10, 20], [100, 20], [320, 180]]},
        "lines": {"gate": [[0, 90], [200, 95]]},
        "ground": {"pixels": pixels, "metres": metres},
    }


def test_the_site_beside_the_video_can_be_changed(opened, tmp_path):
    text = "[zones]\nbay = [[10, 10], [90, 10], [90, 90], [10, 90]]\n[lines]\na = [[0, 5], [9, 5]]"
    kept = 'timezone = "Asia/Tokyo"\nclock_offset = -5\nfixed = true\ncamera = { "a b" = "1_*" }\n'
    (tmp_path / "site.toml").write_text(kept + text)
    page = opened()

    def drag(start, end):
        page.mouse.move(*on_screen(page, *start))
        page.mouse.down()
        page.mouse.move(*on_screen(page, *end))
        page.mouse.up()

    drag((90, 10), (50, 150))
    assert "cross" in page.text_content("#problem")
    drag((50, 150), (120, 30))
    page.locator("text=Delete").last.click()
    corners = [[10, 10], [120, 30], [90, 90], [10, 90]]
    assert saved(page, tmp_path / "saved.toml") == tomllib.loads(kept) | {
        "zones": {"bay": corners},
        "size": [320, 180],
    }


def test_a_reload_keeps_the_drawing_and_undo_takes_it_back(opened, tmp_path):
    page = opened()
    page.click("button[value=line]")
    click(page, (10, 90), (200, 95))
    page.keyboard.type("gate")
    width = page.locator("#frame").bounding_box()["width"]
    page.click("#nearer")
    assert page.locator("#frame").bounding_box()["width"] == pytest.approx(1.5 * width, 0.03)
    click(page, (150, 60), (170, 100))
    page.reload()
    lines = {"gate": [[10, 90], [200, 95]], "line 1": [[150, 60], [170, 100]]}
    assert saved(page, tmp_path / "saved.toml")["lines"] == lines
    page.keyboard.press("Control+z")
    assert [*saved(page, tmp_path / "saved.toml")["lines"]] == ["gate"]


def test_a_site_in_a_folder_above_is_found_and_may_have_no_clock(rmot, page, video, tmp_path):
    (tmp_path / "site.toml").write_text("[lines]\ngate = [[0, 5], [9, 5]]")
    (tmp_path / "may").mkdir()
    (tmp_path / "may/a.mp4").write_bytes(video.read_bytes())
    rmot("site", tmp_path / "may/a.mp4", "-o", tmp_path / "site.html")
    page.goto((tmp_path / "site.html").as_uri())
    assert page.input_value("#shapes input") == "gate"
    page.fill("#start", "2026-05-01T14:00:00")
    assert page.is_disabled("#save") and "is for 2" in page.text_content("#problem")


def ground(metres, pixels="[[40, 170], [280, 170], [200, 60], [120, 60]]"):
    return f"[ground]\npixels = {pixels}\nmetres = {metres}"


FIVE = "[[40, 170], [280, 170], [200, 60], [120, 60], [160, 170]]"
SITES = [
    "# A yard.\nnorth = 'left'\nsize = [640, 360]\nstart = 2026-05-01 14:00:00\n"
    "camera = { a = '1_*' }\nlines.'a # b' = [\n  [0, 1_0.5],  # west\n  [640, 360],\n]",
    ground("[[0, 0], [7, 0], [7, 40], [0, 40]]"),
    ground("[[0, 0], [7, 0], [7, 40], [0, 40], [3.5, 0]]", FIVE),
    ground("[[0, 0], [7, 0], [7, 40], [0, 40], [3.5, 30]]", FIVE),
    ground("[[0, 0], [7, 0], [0, 40], [7, 40]]"),
    ground("[[0, 0], [1, 0], [2, 0], [0, 40]]"),
    ground("[[0, 0], [0, 0], [7, 40], [0, 40]]"),
    ground("[[0, 0], [7, 0], [7, 4], [0, 4]]", "[[10, 10], [20, 20], [30, 30], [90, 10]]"),
    "[zones]\nflat = [[10, 10], [20, 20], [30, 30]]",
    "[lines]\ndot = [[10, 10], [10, 10]]",
    "[lines]\nbay_1 = [[10, 10], [20, 10]]\n'Bay  1' = [[10, 20], [20, 20]]",
    "start = 2026-02-30T14:00:00",
    "start = 1066-10-14T09:00:00",
]


def test_an_opened_site_can_be_saved_just_if_run_takes_it(opened, tmp_path):
    page, file = opened(), tmp_path / "other.toml"
    for text in SITES:
        file.write_text(text)
        page.evaluate("document.getElementById('toml').textContent = ''")
        page.set_input_files("#file", file)
        page.wait_for_selector("#toml:not(:empty)", state="attached")
        try:
            expected = read_site(file).scaled_to(320, 180).tables() | {"size": [320, 180]}
        except RmotError:
            assert page.is_disabled("#save"), text
        else:
            assert saved(page, tmp_path / "saved.toml") == expected
    file.write_text("[lines]\na = [[0, 0], [9")
    page.set_input_files("#file", file)
    page.wait_for_selector("text=other.toml is no site")


def test_bad_requests_name_their_fix(rmot, video, tmp_path):
    assert ".html" in rmot("site", video, "-o", tmp_path / "site.toml", code=2).err
    assert "--at" in rmot("site", video, "--at", "1:00", "-o", tmp_path / "s.html", code=1).err


def test_regions_to_ignore_are_drawn_and_the_rules_with_no_field_stay(opened, tmp_path):
    rules = {"anchor": "centre", "individuals": 2, "scale": 800}
    tv = [[200, 20], [300, 20], [300, 90]]
    head = "".join(f"{key} = {value!r}\n" for key, value in rules.items())
    (tmp_path / "site.toml").write_text(f"{head}[ignore]\ntv = {tv}\n")
    page = opened()
    page.click("button[value=ignore]")
    click(page, (10, 20), (100, 20), (100, 90), (10, 20))
    page.keyboard.type("tree")
    regions = {"tv": tv, "tree": [[10, 20], [100, 20], [100, 90]]}
    assert saved(page, tmp_path / "saved.toml") == rules | {"size": [320, 180], "ignore": regions}
