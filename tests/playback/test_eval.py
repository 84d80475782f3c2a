import json
import subprocess
from pathlib import Path
from statistics import median, pstdev

import gymnasium
import pytest
from running import DRILLBOOK, TINY, rows, train, wait_until
from watched_envs import own_env

import drillbook
from drillbook.runner.cli import main


def test_it_repeats_the_evaluations_of_the_run(cartpole, scores):
    logged = {row["steps"]: row["eval/return"] for row in rows(cartpole)}
    assert len(set(logged.values())) > 1
    assert scores(cartpole)["mean_return"] == logged[256]
    assert scores(cartpole, "--checkpoint", 64)["mean_return"] == logged[64]
    best = scores(cartpole, "--best")
    assert (best["steps"], best["mean_return"]) == max(logged.items(), key=lambda each: each[1])


def test_scores_and_trace_are_those_of_a_plain_loop(cartpole, scores):
    policy, env = drillbook.load_policy(cartpole), gymnasium.make("CartPole-v1")
    steps, returns = [], []
    for seed in (7, 8, 9):
        observation, ended, step = env.reset(seed=seed)[0], False, 0
        while not ended:
            action = policy.act(observation)
            steps.append({"seed": seed, "step": step, "observation": observation.tolist()})
            observation, reward, terminated, truncated, _ = env.step(action)
            steps[-1] |= {"action": action, "reward": reward}
            ended, step = terminated or truncated, step + 1
        returns.append(step)

    result = scores(cartpole, "seed=7", "--episodes", 3, "--trace", "new/steps.jsonl")
    assert result["episodes"] == 3
    assert [row["return"] for row in result["per_episode"]] == returns
    assert (result["median_return"], result["std_return"]) == (median(returns), pstdev(returns))
    assert "success_rate" not in result
    assert [*map(json.loads, Path("new/steps.jsonl").read_text().splitlines())] == steps


def test_sampled_actions_differ_and_repeat(cartpole, scores):
    sampled = scores(cartpole, "eval.deterministic=false")
    assert sampled == scores(cartpole, "eval.deterministic=false")
    assert sampled["per_episode"] != scores(cartpole)["per_episode"]


def test_env_overrides_outrank_the_stored_evaluation_arguments(scores):
    run = train("run", *own_env("Counting", reward=2), "eval.kwargs.length=9")
    assert scores(run)["mean_return"] == 18
    assert scores(run, "env.kwargs.length=3")["mean_return"] == 6
    assert scores(run, *own_env("Counting"))["mean_return"] == 5


def test_the_text_has_rows_histograms_and_a_summary(capfd):
    run = train("run", *own_env("EndlessIfOdd"))
    capfd.readouterr()
    assert main(["eval", str(run), "seed=0", "eval.max_steps=8", "--episodes=3"]) == 0
    lines = [" ".join(line.split()) for line in capfd.readouterr().out.splitlines()]
    table = lines.index("seed return length capped success success_any_step")
    assert lines[table + 1 : table + 3] == ["0 5 5 no 1 1", "1 8 8 yes 0 0"]
    assert lines.count(f"5 |{'#' * 30} 2") == lines.count(f"8 |{'#' * 15} 1") == 2
    assert lines[-4].startswith("Mean return 6 ± 1.414")
    rate = "66.7% (95% interval 20.8% to 93.9%)"  # Wilson's, for 2 of 3.
    assert lines[-2:] == [f"Success rate {rate}", f"Success at any step {rate}"]


def test_stdout_is_only_json_and_the_run_is_untouched(capfd):
    run = train("run", *own_env("Chatty"))
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    capfd.readouterr()
    assert main(["eval", str(run), "--json"]) == 0
    printed = capfd.readouterr()
    assert json.loads(printed.out)["success_rate"] == 0.5
    assert "from Python" in printed.err
    assert "from C" in printed.err
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before


def test_secrets_and_the_launcher_of_the_run_are_not_needed(scores, monkeypatch):
    monkeypatch.setenv("TEAM", "secret")
    keys = ["launcher=subproc", "env.step_timeout=60", "env.on_timeout=restart"]
    run = train("run", "wandb.entity=${oc.env:TEAM}", *keys)
    monkeypatch.delenv("TEAM")
    assert scores(run)["episodes"] == 10


def test_a_run_that_is_training_and_pruning(scores):
    keys = ["steps=1e9", "compile=false", "checkpoint.every=64", "checkpoint.keep=1"]
    arguments = [DRILLBOOK, "train", *TINY, *keys, "hydra.run.dir=run"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as training:
        try:
            wait_until(lambda: any(Path("run").glob("checkpoints/step-*")))
            seen = set()
            while len(seen) < 20:
                assert training.poll() is None
                seen.add(scores("run", "--episodes=1", "eval.max_steps=1")["steps"])
        finally:
            training.kill()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["algo.lr=1"], "algo.lr: it has no effect"),
        (["algo=trpo"], "algo: it has no effect"),
        (["eval.every=5"], "eval.every: it has no effect"),
        (["eval.episods=5"], "Did you mean eval.episodes"),
        (["--episodes=0"], "eval.episodes: 0 is not valid"),
        (["env=cartpol"], "Did you mean cartpole"),
        (["env=acrobot"], "env: Acrobot-v1 has observations of shape (6,)"),
        (["env.kwargs.colour=red"], "takes no argument colour"),
        (["--checkpoint=5"], "there is none at step 5"),
        (["--best", "--checkpoint=64"], "not allowed with"),
        (["--trace=steps.csv"], "--trace: steps.csv should be a file whose name ends in .jsonl"),
    ],
)
def test_bad_input_is_refused(cartpole, refusal, arguments, message):
    assert message in refusal("eval", cartpole, *arguments)


def test_a_trace_never_replaces_the_metrics(cartpole, refusal):
    assert "the run's own file" in refusal("eval", cartpole, "--trace", cartpole / "metrics.jsonl")


@pytest.mark.parametrize("name", ["eval", "export"])
def test_a_folder_without_a_run_is_refused(refusal, name):
    assert "is not a run folder" in refusal(name, "nowhere")
    assert not Path("nowhere").exists()


def test_a_seed_from_a_variable_gives_the_run_s_own_episodes(scores, monkeypatch):
    monkeypatch.setenv("TASK", "3")
    folder = train("run", "env=cartpole", "seed=${oc.env:TASK}", "eval.final=true")
    assert scores(folder)["mean_return"] == rows(folder)[-1]["eval/return"]


def test_nested_arguments_merge_as_in_training(scores):
    keys = ["env.kwargs.terms.wage=5", "eval.kwargs.terms.bonus=1"]
    run = train("run", "env=gym", "env.entry_point=playback_toys:Parts", *keys)
    assert scores(run)["mean_return"] == 6
    assert scores(run, "env.kwargs.terms.tip=2")["mean_return"] == 8


def test_wrappers_have_their_trained_statistics(scores):
    keys = ["env.wrappers=[gymnasium.wrappers:NormalizeObservation]", "eval.max_steps=20"]
    run = train("run", "env=pendulum", *keys, "eval.final=true", "eval.episodes=2")
    assert scores(run)["mean_return"] == pytest.approx(rows(run)[-1]["eval/return"])

    policy = drillbook.load_policy(run)
    env = policy.wrap(gymnasium.make("Pendulum-v1"))
    observation, total = env.reset(seed=4)[0], 0
    for _ in range(20):
        observation, reward, *_ = env.step(policy.act(observation))
        total += reward
    assert scores(run, "seed=4", "--episodes=1")["mean_return"] == pytest.approx(total)
    assert 64 <= env.get_wrapper_attr("obs_rms").count < 70


def test_an_earlier_trace_is_kept(cartpole, scores):
    for seed in (1, 2, 3, 3):
        scores(cartpole, f"seed={seed}", "--episodes=1", "--trace=steps.jsonl")
    files = map(Path, ("steps.1.jsonl", "steps.2.jsonl", "steps.jsonl"))
    assert [json.loads(each.read_text().splitlines()[0])["seed"] for each in files] == [1, 2, 3]
    assert not Path("steps.3.jsonl").exists()


def test_earlier_demonstrations_are_kept():
    Path("fetch.npz").write_text("earlier ones")
    assert main(["demonstrate", "fetch.npz", "--episodes=1"]) == 0
    assert Path("fetch.1.npz").read_text() == "earlier ones"
