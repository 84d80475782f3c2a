import sys

import matplotlib.font_manager
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from drillbook.runner.cli import main
from drillbook.runner.report import figures, lettering


def test_a_curve_does_not_rise_when_a_seed_fails(write_run, report_of, figures_of):
    write_run([0, 60, 90])
    write_run([0, 60, 90])
    write_run([0, 30], status="failed")
    solid = figures_of(report_of())["steps"].axes[0].lines[-1]
    assert (solid.get_xdata()[-1], solid.get_ydata()[-1]) == (300, 60)


@pytest.fixture
def font_with_one_character(tmp_path, monkeypatch):
    """Installs a font that has the first of two characters that no other is likely to have."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "mark"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({0x31346: "mark"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "A Sans", "styleName": "Regular", "psName": "ASans"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "a.ttf")
    manager = matplotlib.font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", list(manager.ttflist))
    manager.addfont(tmp_path / "a.ttf")
    return "\U00031346\U0003fff0"


@pytest.mark.filterwarnings("error:Glyph")
def test_no_character_is_drawn_as_a_box(font_with_one_character, write_run, report_of, tmp_path):
    write_run([1, 2], {"algo.name": font_with_one_character, "env.id": "迷路-v0"})
    figures.save_figures(report_of(), tmp_path, 3.25)
    assert lettering.wrapped(font_with_one_character, 70) == "\U00031346\\U0003fff0"
    assert lettering.font_families([font_with_one_character]) == ["DejaVu Sans", "A Sans"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"env.kwargs.layout": "${oc.env:LAYOUT}"}, "resolves no reference"),
        ({"algo.network.encoder": "planted:Encoder"}, "imports no code"),
        ({"algo.entry_point": "planted:Learner"}, "imports no code"),
    ],
)
def test_a_maze_is_not_drawn_at_the_price_of_running_what_it_names(
    write_run, tmp_path, monkeypatch, capsys, caplog, keys, cause
):
    maze = {"env.id": None, "env.entry_point": "drillbook.envs.tasks.maze:Maze"}
    run = write_run([1], maze | {"algo.name": "ddpg", "algo.vds.members": 3} | keys)
    (run / "planted.py").touch()
    monkeypatch.syspath_prepend(run)
    monkeypatch.setenv("LAYOUT", "hunter2")
    assert main(["report", str(run), "--out", str(tmp_path / "out")]) == 0
    said = "".join(capsys.readouterr()) + caplog.text
    assert cause in said
    assert "hunter2" not in said
    assert "planted" not in sys.modules
