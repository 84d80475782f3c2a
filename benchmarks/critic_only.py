"""PPO on a pendulum with poor sensors, with and without a critic that sees its true state.

python benchmarks/critic_only.py
"""

import argparse
import tempfile

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

NOISE = np.array([0.3, 0.3, 1.0])  # On the cosine, the sine and the speed.
SETTINGS = [
    *("algo=ppo", "env=gym", "env.entry_point=critic_only:NoisyPendulum", "use_recipes=false"),
    *("num_envs=16", "algo.minibatch_size=256", "algo.lr=1e-3", "algo.gamma=0.95"),
    *("algo.normalize_returns=true", "compile=true", "eval.final=false"),
    *("launcher.threads=1", "wandb.mode=disabled"),
]
WAYS = {
    "sensors only": "env.wrappers=[{_target_: DropKeys, keys: [state]}]",
    "critic_only": "algo.critic_only=[state]",
}
STEPS = (25_600, 51_200, 76_800, 102_400)


class NoisyPendulum(gymnasium.ObservationWrapper):
    def __init__(self):
        super().__init__(gymnasium.make("Pendulum-v1", disable_env_checker=True))
        state = self.env.observation_space
        self.observation_space = Dict(sensors=Box(-np.inf, np.inf, (3,)), state=state)

    def observation(self, state):
        sensors = state + NOISE * self.np_random.standard_normal(3)
        return {"sensors": sensors.astype(np.float32), "state": state}


def main():
    import drillbook

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    seeds, rows = parser.parse_args().seeds, []
    for name, way in WAYS.items():
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                own = [way, f"seed={seed}", f"steps={STEPS[-1]}", f"hydra.run.dir={folder}/run"]
                returns = drillbook.load_results(drillbook.train(SETTINGS + own).run_dir)
            steps = returns["l"].cumsum()
            means = [returns["r"][steps <= each].tail(100).mean() for each in STEPS]
            rows.append(f"| {name} | {seed} | " + " | ".join(f"{x:.0f}" for x in means) + " |")
    print("| Critic | Seed | " + " | ".join(f"{each:,}" for each in STEPS) + " |", *rows, sep="\n")


if __name__ == "__main__":
    main()
