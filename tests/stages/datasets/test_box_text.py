import pytest

from schemas.errors import RmotError
from stages.datasets.box_text import KITTI, MOT, XYXY, read_boxes

CLEAN = "1,3,10.5,20,30,40,0.5,-1,-1,-1\n2,4,11,21,31,41,0.25,-1,-1,-1\n"
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
COLUMNS = ["frame", "track_id", "x1", "y1", "x2", "y2", "score", "label"]
EXPECTED = [(0, 3, 10.5, 20, 40.5, 60, 0.5, None), (1, 4, 11, 21, 42, 62, 0.25, None)]


@pytest.fixture
def read(tmp_path):
    def run(text, layout=MOT, encoding="utf-8"):
        (tmp_path / "boxes.txt").write_bytes(text.encode(encoding))
        table = read_boxes(tmp_path / "boxes.txt", layout).select(COLUMNS)
        return [tuple(row.values()) for row in table.to_pylist()]

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("1,3,", "1.000000e+00,3.0,"),
        CLEAN.replace(",-1,-1,-1", ""),
        CLEAN.replace("-1", "−1"),
        "\ufeff" + HEADER + CLEAN,
        "# " + HEADER + CLEAN + "# done",
        "Run of 3 May\n\n" + (HEADER + CLEAN.replace("\n", "\n" + HEADER)).upper(),
        "frame,id,x,y,w,h,conf,x,y,z\n" + CLEAN,
        "a,b,c,d,e,f,g,x,y,z\n" + CLEAN,
        ",score,track_id,frame,x1,y1,x2,y2\n0,0.5,3,1,10.5,20,40.5,60\n1,.25,4,2,11,21,42,62",
    ],
)
def test_mot_text_as_it_is_really_written(read, text):
    assert read(text) == EXPECTED


def test_utf_16(read):
    assert read(CLEAN.replace(",", "\t"), encoding="utf-16") == EXPECTED


@pytest.mark.parametrize("text", ["", "\n", HEADER, "# nothing found\n"])
def test_a_file_with_no_boxes(read, text):
    assert read(text) == []


def test_kitti_and_corners_count_from_0(read):
    line = "0 3 Car 0 0 -1 10.5 20 40.5 60 -1 -1 -1 -1000 -1000 -1000 -10"
    assert read(f"{line} 0.5", KITTI) == [(0, 3, 10.5, 20, 40.5, 60, 0.5, "Car")]
    assert read(line, KITTI)[0][6] == 1
    assert read("0,10.5,20,40.5,60,0.5,a bus", XYXY) == [(0, -1, 10.5, 20, 40.5, 60, 0.5, "a bus")]


@pytest.mark.parametrize(
    ("text", "layout", "cause"),
    [
        (CLEAN.replace("11", "nan"), MOT, 'line 2: `x1` is "nan"'),
        (CLEAN.replace("11", '"1,011"'), MOT, 'line 2: `x1` is "1,011"'),
        (CLEAN.replace("1,3,", "one,3,"), MOT, 'line 1: `frame` is "one"'),
        (CLEAN.replace(",4,", ",4.5,"), MOT, "not a whole number"),
        (CLEAN + "3,4,11,21,31,4", MOT, "line 3: the line is cut short"),
        ("0" + CLEAN[1:], MOT, "--first-frame 0"),
        ("99999999999" + CLEAN[1:], MOT, "over the limit"),
        ("1,1,0.1,0.2,0.3,0.4", MOT, "fractions"),
        ("frame,id,xc,yc,w,h\n" + CLEAN, MOT, '"xc" as column 3'),
        ("1,1,500,300,30,40,1", XYXY, "negative size"),
        (CLEAN, KITTI, "negative size"),
        ("Dear all,\nhere are my tracks.", MOT, "no boxes"),
    ],
)
def test_a_fault_is_named(read, text, layout, cause):
    with pytest.raises(RmotError, match=cause):
        read(text, layout)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("plain", [0, 3000, 4095, 9000])
def test_an_accent_is_read_however_far_into_a_long_file(read, encoding, plain):
    labels = ["car"] * plain + ["vélo électrique"] * 6000
    rows = read("".join(f"0,1,2,3,4,1,{label}\n" for label in labels), XYXY, encoding)
    assert [row[-1] for row in rows] == labels
