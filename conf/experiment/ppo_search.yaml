# @package _global_
# An Optuna search for PPO settings that learn CartPole in few steps. It needs the optuna extra.
defaults:
  - override /algo: ppo
  - override /env: cartpole

steps: 10_000
sweep:
  grid:
    seed: [1, 2]
  search:
    trials: 20
    parallel: 2
    space:
      algo.lr: {low: 1e-5, high: 1e-2, log: true}
      algo.epochs: {low: 1, high: 10, integer: true}
      algo.network.hidden: [[32, 32], [64, 64]]
