import json
import os
import re
import subprocess
from pathlib import Path

import imageio_ffmpeg
from running import DRILLBOOK, ROOT, info, rows

TEXT = (ROOT / "docs" / "tutorial.md").read_text()
IDENTITY = {
    f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def test_the_tutorial_runs_on_a_small_budget():
    for name, content in re.findall(r"Save this as `(.+?)`:\n\n```\w+\n(.*?)```", TEXT, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content.replace("steps: 40_960", "steps: 2048"))
    script = "".join(re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL))
    path = f"{Path(DRILLBOOK).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, **IDENTITY, "PATH": path, "WANDB_MODE": "disabled"}
    printed = subprocess.check_output(["sh", "-ec", script], env=environment, text=True)

    assert rows("outputs/first")[-1]["eval/success_rate"] >= 0.9
    assert re.search(r"env\.kwargs\.friction.*0\.1.*0\.05", printed)
    assert [info(f"outputs/compare/{job}")["status"] for job in range(6)] == ["finished"] * 6
    summary = json.dumps(json.loads(Path("report/summary.json").read_text()))
    assert "ppo" in summary
    assert "trpo" in summary
    assert list(Path("report").glob("*.pdf"))
    assert imageio_ffmpeg.count_frames_and_secs("puck.mp4")[0] >= 3 * 50
