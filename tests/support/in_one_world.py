"""Run under `mpiexec`: every algorithm in turn, so that the ranks start only once."""

from configs import CONFIGS, POOLED, SAVE_ALL, learner_of, middle, train

import drillbook

for algo in CONFIGS:
    witness = f"algo.entry_point=probes:witnessed_{learner_of(algo)}"
    folder = train(algo, algo, witness, "num_envs=3", "steps=640", *SAVE_ALL)
    drillbook.resume(folder, checkpoint=middle(folder))
for algo, overrides in POOLED.items():
    train(f"pooled-{algo}", algo, *overrides)
