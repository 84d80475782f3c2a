"""Prints d3rlpy's updates a second of CPU time. Its `fit` would add logging to these calls."""

import json
import sys
import time

import d3rlpy
import numpy as np
import torch

path, seconds, widths = sys.argv[1], float(sys.argv[2]), map(int, sys.argv[3:])
torch.set_num_threads(1)
arrays = np.load(path)
ends = np.zeros(len(arrays["actions"]))
ends[arrays["lengths"].cumsum() - 1] = 1
observations = np.delete(arrays["observations"], (arrays["lengths"] + 1).cumsum() - 1, axis=0)
data = d3rlpy.dataset.MDPDataset(observations, arrays["actions"], arrays["rewards"], ends)


def configs(width):
    encoder = d3rlpy.models.VectorEncoderFactory([width, width])
    scaler = d3rlpy.preprocessing.StandardObservationScaler()
    scaler.fit_with_transition_picker(data.episodes, data.transition_picker)
    common = {"batch_size": 256, "observation_scaler": scaler}
    both = {"actor_encoder_factory": encoder, "critic_encoder_factory": encoder, **common}
    return {
        "bc": d3rlpy.algos.BCConfig(encoder_factory=encoder, **common),
        "td3_bc": d3rlpy.algos.TD3PlusBCConfig(**both),
        "iql": d3rlpy.algos.IQLConfig(value_encoder_factory=encoder, **both),
    }


def rate(config):
    algo = config.create()
    algo.build_with_dataset(data)
    for limit in (seconds / 10, seconds):  # The first warms up.
        began, updates = time.process_time(), 0
        while time.process_time() - began < limit or updates % 2:
            algo.update(data.sample_transition_batch(256))
            updates += 1
    return updates / (time.process_time() - began)


rates = {f"{name} {w}": rate(config) for w in widths for name, config in configs(w).items()}
print(json.dumps({"version": d3rlpy.__version__, "rates": rates}))
