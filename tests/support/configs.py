"""Tiny runs of every algorithm, with all that carries state between iterations switched on."""

import replay_toys
import running
from jobs import WANDER

import drillbook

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
}


def train(folder, algo, *overrides):
    config = [f"algo={algo}", *CONFIGS[algo], "log.window=5", *overrides]
    return drillbook.train([*config, f"hydra.run.dir={folder}"]).run_dir
