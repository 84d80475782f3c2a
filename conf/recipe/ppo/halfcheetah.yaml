# @package _global_
# It cannot fall, so a short horizon will do.
use_recipes: only
algo:
  gamma: 0.98
  gae_lambda: 0.92
  entropy_coef: 0.0
  network:
    log_std: -0.7
