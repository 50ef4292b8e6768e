from benchmarks.tables import rows_of, update

PAGE = """Prose stays.

| row | HOTA | fast <!-- -fast:speed.fps --> | published |
|---|---|---|---|
| new <!-- one/a:car --> | | | 1.5 |
| <!-- one/a:bus --> | 11.00 | 12 | 2.5 |
| another row <!-- one/ab --> | 21.00 | 22 | 3.5 |
"""


def test_a_row_fills_its_own_cells_and_no_others(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    assert rows_of(page) == {"one/a", "one/a-fast", "one/ab", "one/ab-fast"}
    update(page, "one/a-fast", {"car": {"speed": {"fps": 7}}, "bus": {"speed": {"fps": 12}}})
    assert page.read_text() == PAGE.replace("| | | 1.5", "|  | 7 | 1.5")
    update(page, "one/a", {"car": {"HOTA": 50.126}})
    filled = PAGE.replace("| | | 1.5", "| 50.13 | 7 | 1.5").replace("11.00", "–")
    assert page.read_text("utf-8") == filled
