"""Run under `mpiexec`: every algorithm in turn, eagerly and then compiled."""

from configs import CONFIGS, SAVE_ALL, learner_of, middle, train

import drillbook

for algo in CONFIGS:
    witness = f"algo.entry_point=probes:witnessed_{learner_of(algo)}"
    train(f"eager-{algo}", algo, "num_envs=3", "compile=false")
    folder = train(algo, algo, witness, "num_envs=3", "compile=true", *SAVE_ALL)
    drillbook.resume(folder, checkpoint=middle(folder))
