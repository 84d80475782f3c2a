# @package _global_
# PPO against TRPO on CartPole: two step sizes of each, with three seeds.
defaults:
  - override /env: cartpole

steps: 50_000
eval:
  final: true
sweep:
  paired:
    - {algo: ppo, algo.lr: 3e-4}
    - {algo: ppo, algo.lr: 1e-3}
    - {algo: trpo, algo.max_kl: 0.01}
    - {algo: trpo, algo.max_kl: 0.03}
  grid:
    seed: [1, 2, 3]
