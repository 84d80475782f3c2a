"""The tables for a paper."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from drillbook.runner.report.figures import save_figures
from drillbook.runner.report.tables import save_tables
from drillbook.runner.report.typesetting import as_csv, latex_text

AWKWARD = [
    "top_10%",
    r"[a] & b #1 $x^2$ ~{c} \input{d}",
    '*"é ç" <β|λ> --x `y` 迷 ą ′→',
    "a name that is far too long for one line of a column in any paper",
]

PAPER = r"""\documentclass[twocolumn]{article}
%s
\begin{document}
%s
\end{document}
"""


@pytest.fixture
def report(write_run, write_baseline, report_of):
    for env, factor in (("my_env%-v0", 1), ("Large-v0", -1000)):
        for place, name in enumerate(AWKWARD):
            for score in (1, 2, 6):
                keys = {"algo.name": name, "env.id": env, "seed": score}
                write_run([0], keys, evaluation=factor * (score + place))
        write_baseline("random", -9000, {"env.id": env, "seed": 0})
    return report_of()


def test_the_csv_files_have_the_numbers_and_the_labels_as_they_are(report, tmp_path):
    save_tables(report, tmp_path)
    scores = pd.read_csv(tmp_path / "scores.csv").set_index(["env", "setting"])
    row = scores.loc["my_env%-v0", "top_10%"]
    assert list(row[["n", "iqm", "seeds", "values"]]) == [3, 3, "[1, 2, 6]", "[1.0, 2.0, 6.0]"]
    assert list(row[["low", "high", "std"]]) == pytest.approx([-3.5724, 9.5724, 7**0.5], abs=1e-4)
    overview = pd.read_csv(tmp_path / "overview.csv", index_col="env")
    assert list(overview.loc["Large-v0", [*AWKWARD, "random"]]) == [-3e3, -4e3, -5e3, -6e3, -9e3]
    overall = pd.read_csv(tmp_path / "aggregate.csv", index_col="method")
    assert dict(overall["iqm"]) == pytest.approx(dict(overview.loc["Normalised IQM"]))
    latex = (tmp_path / "scores.tex").read_text()
    assert r"top\_10\% & 3 & 3.0 $\pm$ 6.6 \\" in latex
    assert r"top\_10\% & 3 & $-$3000 $\pm$ 6572 \\" in latex


def test_a_spreadsheet_runs_no_label():
    assert as_csv([["=cmd()", -1.5, None, "a,b"]]) == '\'=cmd(),-1.5,,"a,b"\n'


def test_text_keeps_its_look():
    assert (
        latex_text("Zürich --x <γ 迷")
        == r"Z\"{u}rich -{}-x \textless{}$\gamma$ \textbackslash{}u8ff7"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{graphicx}"], ids=["bare", "graphicx"])
def test_latex_compiles_them_into_a_column(report, tmp_path, preamble):
    names = [name for name in save_tables(report, tmp_path) if name.endswith(".tex")]
    assert len(names) == 4
    body = [rf"\input{{{name}}}\par" for name in names]
    if preamble:
        report.envs.clear()  # Theirs take long to draw, and are made in the same way.
        figures = save_figures(report, tmp_path, 3.1)[None]
        body += [rf"\noindent\includegraphics{{{each.pdf.name}}}\par" for each in figures]
    (tmp_path / "paper.tex").write_text(PAPER % (preamble, "\n".join(body)))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text()
    if preamble:
        assert not re.search(r"Overfull \\hbox", done.stdout), done.stdout
