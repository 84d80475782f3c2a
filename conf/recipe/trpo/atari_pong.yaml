# @package _global_
steps: 409_600
algo:
  gamma: 0.98  # With a longer horizon, a rally that goes on is nearly as good as one that is won.
  gae_lambda: 0.9
  max_kl: 0.05
  # Pong has no later levels to explore, and the bonus costs points to the end.
  entropy_coef: 0.08
  entropy_schedule: linear
