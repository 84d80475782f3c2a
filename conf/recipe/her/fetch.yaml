# @package _global_
# The form of OpenAI baselines' HER. The recipes of single tasks start from it.
use_recipes: only
steps: 1_000_000
num_envs: 2
algo:
  collect_steps: 100
  warmup_steps: 100
  tau: 0.05
  target_every: 40
  reward_bounds: [-1, 0]
  action_penalty: 1.0
  smallest_std: 0.01  # The gripper and the object move by centimetres.
  network:
    hidden: [256, 256, 256]
