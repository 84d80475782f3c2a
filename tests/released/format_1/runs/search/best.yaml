# @package _global_
# Trial 0, with a final evaluation return of -163.34.
defaults:
- override /algo: ppo
- override /env: pendulum
- override /launcher: mpi
algo:
  name: ppo
  lr: 0.0002205203862950663
  batch_size: 64
  network:
    hidden:
    - 8
  minibatch_size: 32
  epochs: 2
env:
  id: Pendulum-v1
  kwargs:
    max_episode_steps: 25
launcher:
  name: mpi
use_recipes: false
wandb:
  mode: disabled
checkpoint:
  keep: 1
steps: 4096
num_envs: 4
log:
  every: 512
eval:
  episodes: 2
  final: true
seed: 0
