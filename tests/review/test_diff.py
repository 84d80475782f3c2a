import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from running import DRILLBOOK, ROOT

from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import BUILT_IN_FOLDER, config_folders
from drillbook.runner.planning.jobs import make_plan
from drillbook.runner.review.json_schema import current_schema
from drillbook.runner.storage.run_folder import RunFolder


def commit():
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "A change"]):
        subprocess.run(["git", *arguments], check=True)


def write_schema(change=lambda ppo_keys: None):
    schema = json.loads(json.dumps(current_schema()))
    change(schema["$defs"]["algo.ppo"]["properties"])
    Path("conf/schema.json").write_text(json.dumps(schema))


def stored_run(folder, *overrides):
    (job,) = make_plan(Composer(config_folders()), overrides, multirun=False).jobs
    with RunFolder(folder).create(job.document, {}, overwrite=False):
        return folder


@pytest.fixture
def checkout(write):
    """A small version of drillbook's own conf folder."""
    for name in ("config", "algo/ppo", "algo/trpo", "env/cartpole", "launcher/mpi"):
        write(f"conf/{name}.yaml", (BUILT_IN_FOLDER / f"{name}.yaml").read_text())
    write("conf/experiment/plain.yaml", "seed: 1")
    write("conf/experiment/pinned.yaml", "algo: {clip: 0.1}")
    write("conf/experiment/both.yaml", "sweep: {grid: {algo: [ppo, trpo]}}")
    write_schema()


def test_a_changed_default_lists_all_that_it_alters(drillbook, checkout):
    commit()
    write_schema(lambda keys: keys["clip"].update(default=0.3))
    commit()
    assert drillbook("diff", "HEAD~1", "HEAD").out.splitlines()[2:] == [
        "Changed:",
        "- algo.clip: 0.2 → 0.3",
        "    +experiment=both algo=ppo",
        "    +experiment=plain",
        "    launcher=mpi",
        "    algo=ppo env=cartpole",
    ]


def test_a_key_that_was_renamed_since_is_still_compared(drillbook, checkout, write):
    write_schema(lambda keys: keys.update(ratio=keys.pop("clip")))
    write("conf/experiment/pinned.yaml", "algo: {ratio: 0.1}")
    commit()
    write_schema()
    write("conf/experiment/pinned.yaml", "algo: {clip: 0.1}")
    out = drillbook("diff", "HEAD", "conf").out
    assert "- algo.ratio: 0.1 → (no such key)\n    +experiment=pinned\n" in out
    assert "- algo.clip: (no such key) → 0.1\n    +experiment=pinned\n" in out
    assert "Not valid" not in out


def test_new_gone_and_broken_experiments_are_told(drillbook, checkout, write, users_code):
    commit()
    Path("conf/experiment/plain.yaml").unlink()
    write("conf/experiment/pinned.yaml", "algo: {clip: -1}")
    write("conf/experiment/fresh.yaml", "algo: {entry_point: 'spy:Learner'}")
    write(".gitattributes", "conf/experiment/fresh.yaml export-ignore")
    commit()
    out = drillbook("diff", "HEAD~1", "HEAD").out
    assert "if you train it:\n- algo.entry_point: spy:Learner\n    +experiment=fresh\n" in out
    assert "Only in HEAD:\n- +experiment=fresh\n" in out
    assert "Only in HEAD~1:\n- +experiment=plain\n" in out
    assert "- in HEAD: conf/experiment/pinned.yaml:1: algo.clip: -1 is not valid" in out
    assert out.endswith("not imported:\n- algo\n")


def test_runs_and_files_are_compared_by_their_effect(drillbook, write):
    one, other = stored_run("one", "algo.lr=1e-3"), stored_run("other", "algo.lr=0.001", "seed=2")
    assert drillbook("diff", one, other).out.endswith("Changed:\n- seed: 0 → 2\n")
    same = write("x.yaml", "seed: 0\nalgo: {lr: 1.0e-3}")
    assert drillbook("diff", one, same).out.endswith("No difference.\n")


def test_a_changed_sweep_shows_its_jobs_and_its_search(drillbook, write):
    grid = "sweep: {grid: {seed: %s}, search: {trials: %d, space: {algo.lr: [0.1]}}}"
    out = drillbook(
        "diff", write("a.yaml", grid % ([1], 5)), write("b.yaml", grid % ([1, 2], 9))
    ).out
    assert "- sweep.search.trials: 5 → 9\n" in out
    assert "Only in b.yaml:\n- algo.lr=0.1 seed=2\n" in out


def test_a_variable_shows_as_its_reference(drillbook, write, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    text = "seed: ${oc.env:UNSET,3}\nwandb:\n  entity: ${oc.env:SECRET}\n  group: x${wandb.entity}"
    out = drillbook("diff", stored_run("run"), write("b.yaml", text)).out
    assert "- seed: 0 → ${oc.env:UNSET,3}\n" in out
    assert "- wandb.group: null → x${oc.env:SECRET}\n" in out
    assert "hunter2" not in out


def test_users_text_stays_text_in_markdown(drillbook, write):
    hostile = write("b.yaml", 'env: {kwargs: {"a\\n# `b": "`` <img src=x> @all"}}')
    out = drillbook("diff", "--markdown", write("a.yaml", "seed: 0"), hostile).out
    assert out.splitlines()[-1] == (
        r'- `` env.kwargs.a\n# `b ``: `(no such key)` → ``` "`` <img src=x> @all" ```'
    )


def test_a_side_that_is_nothing_is_bad_input(drillbook, write):
    answer = drillbook("diff", write("a.yaml", "seed: 0"), "mian")
    assert answer.status == 2
    assert "mian is not a run folder" in answer.err


def test_the_commands_of_the_hooks_and_the_workflow_run(checkout, write, tmp_path):
    def run(script):
        path = f"{Path(DRILLBOOK).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "RUNNER_TEMP": ".", "GITHUB_STEP_SUMMARY": "summary"}
        return subprocess.check_output(["bash", "-ec", script], env=env, text=True)

    (hooks,) = yaml.safe_load((ROOT / ".pre-commit-config.yaml").read_text())["repos"]
    check, diff = (hook["entry"] for hook in hooks["hooks"])
    steps = yaml.safe_load((ROOT / ".github/workflows/review.yml").read_text())["jobs"]["review"]
    scripts = {step["name"]: step["run"] for step in steps["steps"] if "run" in step}
    shutil.rmtree("conf/experiment")
    commit()
    write("conf/recipe/ppo/cartpole.yaml", "seed: 5")

    assert run(check).startswith("Valid")
    assert "- seed: 0 → 5" in run(diff)
    commit()
    run(scripts["Compare"])
    assert "- `seed`: `0` → `5`" in Path("summary").read_text()
    assert not any("${{" in script for script in scripts.values())


def test_what_a_resume_set_aside_is_no_job(drillbook):
    stored_run(stored_run("b") + "/superseded/1", "seed=9")
    assert drillbook("diff", stored_run("a"), "b").out.endswith("No difference.\n")
