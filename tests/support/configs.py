"""Tiny runs of every algorithm, with all that carries state between iterations switched on."""

import replay_toys
import running
from jobs import WANDER

import drillbook
from drillbook.runner.storage.run_folder import RunFolder

PENDULUM = ["env=pendulum"]
_ON_POLICY = [*running.TINY, "algo.schedule=linear", "algo.normalize_returns=true"]
_OFF_POLICY = [*replay_toys.TINY, "algo.schedule=linear", "algo.normalize_observations=true"]
_REPLAY = ["algo.replay.priority=0.6", "algo.n_step=2"]

CONFIGS = {
    "trpo": [*_ON_POLICY, *WANDER, "algo.reuse.gradients=2"],
    "ppo": [*_ON_POLICY, *WANDER, "algo.network.memory=gru", "algo.sequence_length=4"],
    "a2c": [*_ON_POLICY, *WANDER, "algo.hard_seeds.probability=0.5"],
    "acktr": [*_ON_POLICY, *PENDULUM, "algo.invert_every=3", "algo.network.hidden=[16]"],
    "reinforce": [*_ON_POLICY, *WANDER, "algo.baseline=true", "steps=512"],
    "ddpg": [*_OFF_POLICY, *PENDULUM, "algo.noise.ou=0.3", "algo.noise.parameter=0.2"],
    "td3": [*_OFF_POLICY, *PENDULUM, "algo.normalize_returns=true", "algo.pop_art=true"],
    "sac": [*_OFF_POLICY, *PENDULUM, *_REPLAY],
    "dqn": [*_OFF_POLICY, *WANDER, *_REPLAY, "algo.target_every=5"],
    "meta_td3": [
        *replay_toys.TINY[:-1],
        *("env=pendulum_family", "+algo.tasks.ranges.mass=[1,2]", "algo.tasks_per_step=4"),
        *("algo.adapt_steps=12", "algo.test_steps=4", "algo.collect_steps=12"),
        *("algo.update_ratio=0.17", "algo.warmup_steps=0", "algo.cg_iterations=1"),
    ],
    "vds": [
        *_OFF_POLICY,
        *("env=maze_a", "env.kwargs.max_episode_steps=7", "algo.vds.candidates=16"),
        *("algo.vds.batch_size=8", "algo.vds.update_ratio=0.05"),
    ],
    "mappo": [
        *_ON_POLICY,
        *("env=pathfinding", "env.kwargs.window=1", "env.kwargs.max_steps=9"),
        "env.kwargs.global_state=true",
        *("env.kwargs.blocking=true", "algo.agents.blocking_coef=1", "algo.agents.valid_coef=1"),
        *("algo.agents.cloning=0.3", "algo.value_lr=0.002", "algo.network.hidden=[16]"),
        "algo.optimizer=muon",
        *("curriculum.lessons=[{size:3,agents:2},{size:5},{}]", "curriculum.threshold=-1"),
        *("curriculum.window=5", "curriculum.iterations=1", "curriculum.finish=false"),
    ],
}
SAVE_ALL = ["checkpoint.every=64", "checkpoint.keep=99"]

# With these, no rank draws samples of its own. Replay is always drawn from on each rank.
_WHOLE = ["num_envs=3", "steps=192", "algo.batch_size=96", "algo.minibatch_size=null"]
POOLED = dict.fromkeys(("trpo", "ppo", "a2c", "acktr", "reinforce", "mappo"), _WHOLE)
POOLED["meta_td3"] = ["num_envs=3", "steps=96"]


def train(folder, algo, *overrides):
    config = [f"algo={algo}", *CONFIGS[algo], "log.window=5", *overrides]
    return drillbook.train([*config, f"hydra.run.dir={folder}"]).run_dir


def learner_of(algo):
    return {"vds": "ddpg", "mappo": "ippo"}.get(algo, algo)


def middle(folder):
    return RunFolder(folder).checkpoints.steps()[1]
