"""The verdicts of docs/controls.md."""

import importlib
import json

import pytest
from running import ROOT


@pytest.fixture
def control_table(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("control_table")


@pytest.mark.parametrize(
    ("lead", "verdict"),
    # Each side's interval is ± 4.303 ÷ √3 = 2.484.
    [(5, "**Helps**"), (4.9, "Ahead on every seed"), (2, "No clear gain"), (-3, "Behind")],
)
def test_a_verdict_by_hand(control_table, lead, verdict):
    assert control_table.verdict([lead, lead + 1, lead + 2], [0, 1, 2]).startswith(verdict)


def test_the_page_has_every_comparison_as_it_was_measured(control_table):
    kept = json.loads((ROOT / "benchmarks/results/learning.json").read_text())
    table = control_table.control_table(kept)
    assert len(table.splitlines()) == 2 + len(control_table.COMPARISONS)
    assert table in (ROOT / "docs/controls.md").read_text(encoding="utf-8")
