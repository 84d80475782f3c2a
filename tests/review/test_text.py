from drillbook.runner.text import table


def test_a_table_s_cells_stay_the_text_that_they_are():
    rows = [["4,096", "False", "007", "1e3"], ["1.50", "True", "a\nb", ""]]
    assert table(rows, indent="") == ["4,096  False  007   1e3", "1.50   True   a\\nb"]


def test_a_long_cell_wraps_and_the_last_column_stays_in_sight():
    first, *others = table([["key", "word " * 30, "origin"]])
    assert first.endswith("origin")
    assert len(first) < 80
    assert " ".join([first, *others]).count("word") == 30
