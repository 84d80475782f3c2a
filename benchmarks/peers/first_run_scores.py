"""Scores either side's policy on the same episodes. As a script: `RUN_DIR ENV_ID`."""

import sys
from statistics import mean

import gymnasium

SEEDS = range(1000, 1050)


def score(act, env_id):
    env, returns = gymnasium.make(env_id), []
    for seed in SEEDS:
        (observation, _), total, ended = env.reset(seed=seed), 0.0, False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, ended = total + float(reward), terminated or truncated
        returns.append(total)
    return mean(returns)


if __name__ == "__main__":
    import drillbook

    print(score(drillbook.load_policy(sys.argv[1]).act, sys.argv[2]))
