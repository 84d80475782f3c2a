import pytest

from drillbook.runner.config.folders import BUILT_IN_FOLDER


def test_every_shipped_algo_env_and_experiment_composes(drillbook):
    def count(group):
        return len(list((BUILT_IN_FOLDER / group).glob("*.yaml")))

    answer = drillbook("check")
    assert (answer.status, answer.err) == (0, "")
    assert "Warning" not in answer.out
    jobs = int(answer.out.split()[-2].replace(",", ""))
    assert jobs >= count("algo") * count("env") + count("experiment")


def test_each_faulty_file_is_named_once_with_its_line(drillbook, write):
    files = [
        write("conf/env/mine.yaml", "id: Mine-v0\nstep_timeout: -1"),
        write("other/conf/experiment/x.yml", "seed: 1\nalgo: {gamma: 2}"),
        write("loose file.yaml", "sweep:\n  grid:\n    algo.lr: [0.1, -1]"),
        write("whole.yaml", "algo: {name: ppo}\nenv: {id: A-v0}\nsed: 1"),
        "absent.yaml",
    ]
    answer = drillbook("check", *files)
    assert answer.status == 2
    assert [line.split(": ")[1] for line in answer.err.splitlines()] == [
        "conf/env/mine.yaml:2",
        "other/conf/experiment/x.yml:2",
        "loose file.yaml:3",
        "whole.yaml:3",
        "absent.yaml",
    ]


CNN = "algo: {network: {encoder: cnn_small, hidden: [8]}}"


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("steps: 5000\nepisodes: 5", "steps has no effect: the budget is episodes"),
        ("eval: {episodes: 3, final: false}", "eval.episodes has no effect"),
        ("eval: {episodes: 3, final: false}\nsweep: {grid: {eval.every: [0, 1000]}}", None),
        ("wandb: {mode: disabled, tags: [a]}", "wandb.tags has no effect"),
        ("launcher: {bind_to: core}", "launcher.bind_to has no effect"),
        ("launcher: {bind_to: core, num_cpu: 2}", None),
        (f"{CNN}\ndefaults: [override /env: atari_pong]", "algo.network.hidden has no effect"),
        (f"{CNN}\ndefaults: [override /env: minigrid_empty]", None),
        ("algo: {actions: {levels: 5}}", "algo.actions.levels has no effect"),
        ("algo: {actions: {levels: 5, distribution: levels}}", None),
        ("algo: {sequence_length: 8}", "algo.sequence_length has no effect"),
        ("seed: 3\nsweep: {grid: {seed: [1, 2]}}", "seed has no effect: x.yaml:2 sets it again"),
    ],
)
def test_a_setting_without_effect_is_a_warning(drillbook, write, text, warning):
    answer = drillbook("check", write("x.yaml", text))
    assert answer.status == 0
    assert f"Warning: x.yaml:1: {warning}" in answer.out if warning else "Warning" not in answer.out


def test_code_is_listed_and_not_imported(drillbook, write, users_code):
    text = """\
algo: {entry_point: "spy:Learner", own: {key: 1}}
env: {id: "spy:Mine-v0", wrappers: [spy.Wrapper]}
callbacks: [{_target_: "spy:Callback"}]
wandb: {group: "${algo.own.key}-${algo.default_of_the_class}"}
"""
    answer = drillbook("check", write("x.yaml", text))
    assert answer.status == 0, answer.err
    assert "Unchecked: x.yaml:1: algo.entry_point names the code spy:Learner." in answer.out
    assert all(path in answer.out for path in ("spy:Mine-v0", "spy.Wrapper", "spy:Callback"))


@pytest.mark.parametrize("value", ["hunter2", None])
@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("seed: ${oc.env:SECRET,8192}\nalgo:\n  batch_size: ${seed}\n  minibatch_size: 4096", 0),
        ("env: {kwargs: {key: '${oc.decode:${oc.env:SECRET}}'}}\ndevice: ${oc.env:SECRET}", 0),
        ("hydra:\n  run:\n    dir: ${oc.env:SECRET}/x", 0),
        ("defaults:\n  - override /env: ${oc.env:SECRET}", 2),
        ("env:\n  id: ${oc.env:SECRET}\n  step_timeout: 0", 2),
    ],
)
def test_a_variable_is_never_read(drillbook, write, monkeypatch, text, status, value):
    if value:
        monkeypatch.setenv("SECRET", value)
    answer = drillbook("check", write("x.yaml", text))
    assert answer.status == status, answer.err
    assert "hunter2" not in answer.out + answer.err


def test_variables_are_read_again_after_a_check(drillbook, write, monkeypatch):
    monkeypatch.setenv("GAMMA", "2")
    write("x.yaml", "algo:\n  gamma: ${oc.env:GAMMA}")
    assert "x.yaml:2: algo.gamma reads an environment variable" in drillbook("check", "x.yaml").out
    assert drillbook("plan", "--config", "x.yaml").status == 2


def test_only_our_tasks_are_exempt_among_our_own_code(drillbook, write):
    ours = "env: {id: null, entry_point: 'drillbook.envs.%s'}"
    assert "Unchecked" in drillbook("check", write("a.yaml", ours % "imports:import_path")).out
    assert "Unchecked" not in drillbook("check", write("b.yaml", ours % "tasks.maze:Maze")).out
