seed: 0
steps: 256
episodes: null
iterations: null
seconds: null
num_envs: 2
device: auto
compile: auto
use_recipes: false
init_from: null
overwrite: false
algo:
  name: ppo
  entry_point: null
  gamma: 0.99
  gae_lambda: 0.95
  batch_size: 128
  minibatch_size: 64
  epochs: 1
  lr: 0.0003
  adam_eps: 1.0e-05
  schedule: constant
  entropy_coef: 0.0
  normalize_observations: true
  observation_clip: 5.0
  freeze_normalizer_after: null
  normalize_returns: true
  network:
    encoder: auto
    hidden:
    - 4
    activation: tanh
    shared: false
    init: orthogonal
    log_std: 0.0
  clip: 0.2
  value_coef: 0.5
  max_grad_norm: 0.5
env:
  family: null
  library: gymnasium
  id: Pendulum-v1
  entry_point: null
  kwargs:
    max_episode_steps: 50
  wrappers: []
  batched: false
  step_timeout: null
  on_timeout: fail
  replay_on_resume: true
launcher:
  name: mpi
  num_cpu: 1
  env_workers: 0
  threads: 1
  bind_to: none
  hostfile: null
  mpiexec: null
  mpiexec_args: []
eval:
  every: 128
  final: false
  episodes: 1
  deterministic: true
  max_steps: 30000
  kwargs: {}
  on_training_env: false
stop:
  mean_return: null
  episodes: null
  seconds: null
  patience: null
checkpoint:
  every: 128
  keep: 3
log:
  every: 0
  window: 100
  info: []
  tensorboard: false
wandb:
  mode: disabled
  project: drillbook
  entity: null
  group: null
  tags: []
  video:
    every: 0
    episode: evaluation
    max_steps: 500
callbacks: []
