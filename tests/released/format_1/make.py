"""Made the folders in runs/, and recorded in expected/ what the release did with them.

It is kept as a record, and needs the Python of a checkout of commit e5ffd43. Never make the folders
again with later code: they stand for those that users have.
"""

import contextlib
import io
import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import drillbook
from drillbook.runner.checkpoints import FORMAT
from drillbook.runner.cli import main

HERE = Path(__file__).absolute().parent
PLAIN = "use_recipes=false wandb.mode=disabled launcher.threads=1 checkpoint.keep=1"
ON_POLICY = "steps=256 num_envs=4 algo.batch_size=64 algo.network.hidden=[8]"
PPO = f"{ON_POLICY} algo.minibatch_size=32 algo.epochs=2"
OFF_POLICY = (
    "steps=256 num_envs=4 algo.collect_steps=64 algo.update_ratio=0.125 algo.warmup_steps=64 "
    "algo.batch_size=16 algo.network.hidden=[8,8] algo.replay.size=200"
)
SHORT = "env.kwargs.max_episode_steps=25"
PENDULUM = f"env=pendulum {SHORT}"
# At this size no pixel of Pong is halfway between two greys, which processors round differently.
SMALL_SCREEN = "env.kwargs.screen_size=40 env.kwargs.max_frames=240 algo.network.encoder=cnn_tiny"

RUNS = {
    "feed_forward": f"{PPO} {PENDULUM} algo.normalize_returns=true algo.schedule=linear "
    "eval.every=128 eval.episodes=2 checkpoint.every=128 checkpoint.keep=2",
    "recurrent": f"{PPO} env=cartpole_no_velocity algo.network.memory=lstm "
    "algo.network.memory_size=8",
    "trpo": f"algo=trpo {ON_POLICY} {PENDULUM} env.wrappers=[FrameStack,FallPenalty] "
    "log.info=[shaped_return]",
    "batched": f"algo=a2c {ON_POLICY} env=cartpole_batched",
    "team": f"algo=mappo {PPO} env=pathfinding {SHORT} log.info=[solved,collisions] "
    "curriculum.lessons=[{size:5},{size:7}]",
    "cnn": f"{PPO} env=atari env.id=ALE/Pong-v5 {SMALL_SCREEN} algo.network.shared=true",
    "normalize_observation": f"{PPO} {PENDULUM} "
    "env.wrappers=[gymnasium.wrappers:NormalizeObservation]",
    "prioritised_two_ranks": f"algo=sac {OFF_POLICY} {PENDULUM} algo.replay.priority=0.6 "
    "algo.n_step=3 launcher.num_cpu=2",
    "discrete_in_dict": f"algo=dqn {OFF_POLICY} env=gym env.id=FrozenLake-v1 {SHORT} "
    "env.wrappers=[{_target_:TimeAwareObservation,flatten:false}] algo.epsilon=0.5",
    "underscore_key": f"algo=td3 {OFF_POLICY} env=maze_a {SHORT} "
    "env.wrappers=[{_target_:TimeAwareObservation,flatten:false,dict_time_key:_time}]",
    "stacked_frames": f"algo=dqn {OFF_POLICY} env=atari_pong {SMALL_SCREEN} algo.epsilon=0.5",
    "value_disagreement": f"algo=vds {OFF_POLICY} env=maze_a {SHORT} algo.replay.size=400 "
    "algo.vds.candidates=8 algo.vds.batch_size=16 algo.vds.update_ratio=0.125",
    "meta_td3": f"algo=meta_td3 env=pendulum_family {SHORT} steps=256 num_envs=2 "
    "+algo.tasks.ranges.mass=[0.5,1.5] algo.adapt_steps=48 algo.test_steps=16 "
    "algo.collect_steps=16 algo.update_ratio=0.25 algo.batch_size=16 algo.network.hidden=[8,8]",
}
JOB = f"{PPO} {PENDULUM} steps=4096 log.every=512 sweep.cores=1 eval.episodes=2"
# Each is stopped with one job finished, one under way and one not yet started.
SWEEPS = {
    "sweep": f"{JOB} seed=1,2,3",
    "search": f"{JOB} sweep.search.trials=3 "
    "+sweep.search.space={algo.lr:{low:1e-4,high:1e-3,log:true}}",
}
LONGER = ["steps=384"]
SCORING = ["--json", "--episodes", "2", "eval.max_steps=20"]


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def stop_in_second_job(name, arguments):
    program = Path(sys.executable).with_name("drillbook")
    sweep = subprocess.Popen([program, "train", "-m", *arguments, f"hydra.sweep.dir={name}"])
    metrics = Path(name, "1", "metrics.jsonl")
    while not (metrics.exists() and metrics.stat().st_size):
        assert sweep.poll() is None
        time.sleep(0.002)
    sweep.send_signal(signal.SIGTERM)
    sweep.wait()
    assert json.loads(Path(name, "1", "run.json").read_text())["status"] == "stopped"


def store(name):
    """Without what names this machine. No checksum covers those files."""
    stored = Path(shutil.copytree(name, HERE / "runs" / name))
    for path in stored.rglob("*"):
        if path.name in ("run.json", "sweep.json", "output.log"):
            text = path.read_bytes().decode().replace(str(Path.cwd()), ".")
            text = text.replace(f'"host": "{socket.gethostname()}"', '"host": "localhost"')
            path.write_bytes(text.encode())


def played(folder):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["eval", str(folder), *SCORING, "--trace", f"{folder}.jsonl"]) == 0
    observations = [row["observation"] for row in read_lines(f"{folder}.jsonl")][:12]
    policy = drillbook.load_policy(folder)
    if len(policy.observation_space.shape or ()) == 3:
        # A game's first screens are so alike that all would get one action.
        policy.observation_space.seed(0)
        observations = [policy.observation_space.sample() // 128 * 255 for _ in range(6)]
    return {
        "scoring": SCORING,
        "scores": json.loads(printed.getvalue()),
        "observations": observations,
        "actions": [policy.act(each) for each in observations],
    }


def continued(folder, observations):
    policy = drillbook.load_policy(folder)
    return {
        "rows": read_lines(Path(folder, "metrics.jsonl")),
        "monitor": Path(folder, "monitor.csv").read_text(),
        "actions": [policy.act(each) for each in observations],
    }


def make(name):
    said = io.StringIO()
    logging.getLogger("drillbook").addHandler(logging.StreamHandler(said))
    if name in RUNS:
        drillbook.train([*PLAIN.split(), *RUNS[name].split(), f"hydra.run.dir={name}"])
        first, overrides = Path(name), LONGER
    else:
        stop_in_second_job(name, [*PLAIN.split(), *SWEEPS[name].split()])
        first, overrides = Path(name, "1"), []
    store(name)
    expected = played(first) | {"resume": overrides}
    drillbook.resume(name, overrides)
    expected["exact"] = "fresh episode" not in said.getvalue()
    expected["resumed"] = {
        str(path.parent.relative_to(name)): continued(path.parent, expected["observations"])
        for path in sorted(Path(name).rglob("run.json"))
    }
    if name == "search":
        expected["best"] = Path(name, "best.yaml").read_text()
    text = json.dumps(expected, separators=(",", ":"), default=lambda array: array.tolist())
    (HERE / "expected" / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    assert FORMAT == 1
    os.environ["OMP_NUM_THREADS"] = "1"
    (HERE / "expected").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in sys.argv[1:] or [*RUNS, *SWEEPS]:
            make(name)
