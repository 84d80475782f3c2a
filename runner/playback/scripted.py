"""Records the scripted policy for FetchPickAndPlace."""

import contextlib

import numpy as np

from ...algos.data.demonstrations import Demonstration
from ...algos.spaces import storage_dtype
from ...contracts import derive_seed, to_record
from ...envs.config import EnvConfig
from ...envs.factory import Env, make_env
from ...envs.tasks.fetch_script import pick_and_place


def record_pick_and_place(episodes: int, seed: int) -> list[Demonstration]:
    config = EnvConfig(library="robotics", id="FetchPickAndPlace-v4")
    with contextlib.closing(make_env(config)) as env:
        return [_record(env, derive_seed(seed, "demonstration", i)) for i in range(episodes)]


def _record(env: Env, seed: int) -> Demonstration:
    seen, actions, rewards, successes = [env.reset(seed=seed)[0]], [], [], []
    terminated = truncated = False
    while not (terminated or truncated):
        actions.append(pick_and_place(seen[-1]))
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        seen.append(observation)
        rewards.append(reward)
        successes.append(info["is_success"])
    layout = storage_dtype(env.observation_space)
    return Demonstration(
        np.array([to_record(each, layout) for each in seen], layout),
        np.array(actions),
        np.array(rewards),
        terminated,
        {"is_success": np.array(successes)},
    )
