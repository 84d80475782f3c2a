"""`zoo_to_score.py PEER RACE SEED TARGET WINDOW LAUNCH_TIME LIMIT` prints one JSON line.

It trains with the RL Zoo's tuned settings, until the last WINDOW episodes average TARGET, or
LIMIT seconds have passed.
"""

import json
import sys
import time
from collections import deque

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

PEER, RACE = sys.argv[1:3]
SEED, TARGET, WINDOW = map(int, sys.argv[3:6])
LAUNCH_TIME, LIMIT = map(float, sys.argv[6:8])

if PEER == "sbx":
    from flax import linen
    from sbx import PPO, SAC

    RELU, QUICK = linen.relu, {}
else:
    import torch
    from stable_baselines3 import PPO, SAC

    torch.distributions.Distribution.set_default_validate_args(False)
    RELU, QUICK = torch.nn.ReLU, {"fused": True}


def adam(**settings):
    """The library's own settings, in its quickest implementation."""
    return {"optimizer_kwargs": QUICK | settings} if QUICK else {}


def ppo_cartpole():
    model = PPO(
        "MlpPolicy",
        make_vec_env("CartPole-v1", 8, SEED),
        n_steps=32,
        batch_size=256,
        n_epochs=20,
        gamma=0.98,
        gae_lambda=0.8,
        learning_rate=lambda left: 1e-3 * left,
        clip_range=lambda left: 0.2 * left,
        policy_kwargs=adam(eps=1e-5),
        seed=SEED,
    )
    return model, 100_000


def sac_pendulum():
    envs = make_vec_env("Pendulum-v1", 1, SEED)
    return SAC("MlpPolicy", envs, learning_rate=1e-3, policy_kwargs=adam(), seed=SEED), 20_000


def ppo_hopper():
    networks = {
        "net_arch": {"pi": [256, 256], "vf": [256, 256]},
        "activation_fn": RELU,
        "ortho_init": False,
        "log_std_init": -2,
    }
    model = PPO(
        "MlpPolicy",
        VecNormalize(make_vec_env("Hopper-v5", 1, SEED), gamma=0.999),
        n_steps=512,
        batch_size=32,
        n_epochs=5,
        gamma=0.999,
        gae_lambda=0.99,
        learning_rate=9.80828e-5,
        ent_coef=0.00229519,
        vf_coef=0.835671,
        max_grad_norm=0.7,
        policy_kwargs=networks | adam(eps=1e-5),
        seed=SEED,
    )
    return model, 1_000_000


class StopAtTarget(BaseCallback):
    def __init__(self):
        super().__init__()
        self.returns = deque(maxlen=WINDOW)
        self.reached = False

    def _on_step(self):
        for info in self.locals["infos"]:
            if "episode" in info:
                self.returns.append(info["episode"]["r"])
                self.reached |= len(self.returns) == WINDOW and sum(self.returns) >= WINDOW * TARGET
        return not self.reached and time.time() - LAUNCH_TIME < LIMIT


model, budget = {each.__name__: each for each in (ppo_cartpole, sac_pendulum, ppo_hopper)}[RACE]()
model.learn(budget, stop := StopAtTarget())
seconds = time.time() - LAUNCH_TIME
print(json.dumps({"seconds": seconds, "steps": model.num_timesteps, "reached": bool(stop.reached)}))
