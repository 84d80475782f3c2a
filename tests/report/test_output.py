import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from drillbook.contracts import ConfigError
from drillbook.runner.report.output import write_report

MARKUP = r"<b id=made>$\nope$</b>"  # Neither HTML nor mathtext, though it looks like both.

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from drillbook.runner.cli import main
sys.exit(main())
"""

INSPECTOR = """<iframe src="index.html" width="420" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    widths: [...page.images].map(image => image.naturalWidth),
    text: page.body.innerText.replaceAll('<', '[').replaceAll('>', ']'),
    made: page.getElementById('made') !== null,
    overflows: page.documentElement.scrollWidth > 420,
  })"></iframe>"""


@pytest.fixture
def two_settings(write_run):
    for score in (1, 2, 6):
        write_run([0, score], {"algo.note": "${oc.env:TOKEN}"})
        write_run([0, score + 3], {"algo.note": MARKUP, "algo.limit": float("inf")})


def test_the_command_writes_every_file_without_torch(two_settings, sweep, tmp_path):
    out = tmp_path / "new" / "report"
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_TORCH, "report", sweep, "--out", out],
        env=os.environ | {"TOKEN": "hunter2"},
        cwd=tmp_path,
        text=True,
    )
    assert "6 [-0.5724, 12.57]" in printed

    text = (out / "summary.json").read_text()
    (env,) = json.loads(text, parse_constant=pytest.fail)["envs"]
    best, worst = env["settings"]
    assert best["iqm"] == {"value": 6, "interval": pytest.approx([-0.5724, 12.5724], abs=1e-4)}
    assert (best["time_shares"]["learning"], best["steps_per_second"]) == (0.75, 50)
    assert env["comparisons"][0]["probability"]["value"] == pytest.approx(7 / 9)
    assert worst["differences"] == {"algo.note": "${oc.env:TOKEN}"}
    assert "hunter2" not in printed + text + (out / "index.html").read_text()
    assert env["figures"] == [
        f"toy-v0-{name}.{kind}" for name in ("steps", "time", "scores") for kind in ("png", "pdf")
    ]
    assert {(out / name).read_bytes()[1:4] for name in env["figures"]} == {b"PNG", b"PDF"}


def test_many_envs_some_with_like_names_and_some_without_data(write_run, report_of, tmp_path):
    write_run([1], {"env.id": "a/b"})
    write_run([1], {"env.id": "A:B"})
    for version in range(4):  # Enough envs to be drawn in several processes.
        write_run([], {"env.id": f"Silent-v{version}"}, status="failed")
    page = write_report(report_of(), tmp_path / "report")
    assert len(list(page.parent.glob("*-scores.png"))) == 2
    assert "no score" in page.read_text()


def test_a_second_report_loses_nothing_and_leaves_nothing_stale(write_run, report_of, tmp_path):
    def contents(folder):
        return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}

    out, first, second = tmp_path / "out", write_run([1]), write_run([2], {"env.id": "New-v0"})
    write_report(report_of(first), out)
    earlier = contents(out)
    (out / "toy-v0-mine.png").write_text("mine")
    for _ in range(2):  # A repeat has nothing to keep.
        write_report(report_of(second), out)
    summary = json.loads((out / "summary.json").read_text())
    listed = [*summary["envs"][0]["figures"], *summary["files"]]
    assert set(contents(out)) == {*listed, "index.html", "summary.json", "toy-v0-mine.png"}
    assert [contents(folder) for folder in (out / "superseded").iterdir()] == [earlier]


@pytest.mark.parametrize("name", ["index.html", "summary.json"])
def test_a_user_s_file_is_not_overwritten(write_run, report_of, tmp_path, name):
    write_run([])
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(ConfigError, match="not part of an earlier report"):
        write_report(report_of(), tmp_path / "out")
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["{}"]


def test_an_out_that_is_a_file_is_refused(write_run, report_of):
    run = write_run([1])
    with pytest.raises(ConfigError, match="Choose a folder with --out"):
        write_report(report_of(), run / "run.json")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_alone_shows_everything_in_a_narrow_browser(
    write_run, two_settings, report_of, tmp_path
):
    write_run([1], {"algo.name": MARKUP})
    shutil.copy(write_report(report_of(), tmp_path / "report"), tmp_path)
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium refuses to start as root otherwise.
    dom = subprocess.check_output(
        ["chromium", *flags, (tmp_path / "inspector.html").as_uri()], text=True, timeout=120
    )
    seen = json.loads(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1])
    assert seen["widths"] == [1100] * 3
    assert not seen["made"]
    assert not seen["overflows"]
    for text in (r"[b id=made]$\nope$[/b]", "6 [-0.5724, 12.57]", "0.78 [", "Too few seeds", "75%"):
        assert text in seen["text"]
