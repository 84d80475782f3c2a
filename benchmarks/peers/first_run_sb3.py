"""Stable-Baselines3 as its quick start has it: `ALGO ENV_ID STEPS SEED`."""

import json
import sys
import time

import stable_baselines3
from first_run_scores import score

algo, env_id, steps, seed = sys.argv[1:]
model = getattr(stable_baselines3, algo.upper())("MlpPolicy", env_id, seed=int(seed), device="cpu")
model.learn(int(steps))
model.save("model")

began = time.perf_counter()
found = score(lambda observation: model.predict(observation, deterministic=True)[0], env_id)
print(json.dumps({"score": found, "seconds_of_scoring": time.perf_counter() - began}))
