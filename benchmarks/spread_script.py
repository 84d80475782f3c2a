"""Score a random and a scripted team on `simple_spread_v4`, to compare trained ones with."""

import itertools
import statistics

import mpe2  # noqa: F401
import numpy as np
import pettingzoo

EPISODES = 500
# At the damping of 0.25, an agent that lets go still drifts for 0.4 s at its present speed.
DRIFT, NEAR = 0.4, 0.1


def scripted(observations, rng):
    """The closest pair of a free agent and a free landmark is matched first."""
    gaps = {name: seen[4:10].reshape(3, 2) for name, seen in observations.items()}
    pairs = sorted(itertools.product(gaps, range(3)), key=lambda p: np.hypot(*gaps[p[0]][p[1]]))
    actions, taken = {}, set()
    for name, landmark in pairs:
        if name not in actions and landmark not in taken:
            taken.add(landmark)
            miss = gaps[name][landmark] - DRIFT * observations[name][:2]
            axis = int(np.abs(miss).argmax())
            actions[name] = 0 if abs(miss[axis]) < NEAR else 1 + 2 * axis + int(miss[axis] > 0)
    return actions


def uniform(observations, rng):
    return {name: int(rng.integers(5)) for name in observations}


def mean_return(team):
    env, rng, total = (
        pettingzoo.make("parallel", "mpe/simple_spread-v4"),
        np.random.default_rng(0),
        0.0,
    )
    for seed in range(EPISODES):
        observations, _ = env.reset(seed=seed)
        while env.agents:
            observations, rewards, *_ = env.step(team(observations, rng))
            total += statistics.fmean(rewards.values())
    return total / EPISODES


if __name__ == "__main__":
    low, high = mean_return(uniform), mean_return(scripted)
    print(f"random {low:.2f}, scripted {high:.2f}")
