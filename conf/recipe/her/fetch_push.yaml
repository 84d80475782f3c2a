# @package _global_
use_recipes: only
steps: 360_000
algo:
  warmup_steps: 10_000
  target_every: 10
  n_step: 3
  # With one critic, the arm is drawn to far places whose values are too high.
  critics: 2
  policy_delay: 2
  action_penalty: 0.3
  network:
    hidden: [128, 128, 128]
    layer_norm: true
  her:
    k: 2
    idle_weight: 0.1
