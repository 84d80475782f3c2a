seed: 0
steps: 256
episodes: null
iterations: null
seconds: null
num_envs: 4
device: auto
compile: auto
use_recipes: false
init_from: null
overwrite: false
algo:
  name: dqn
  entry_point: null
  gamma: 0.99
  n_step: 1
  batch_size: 16
  collect_steps: 64
  update_ratio: 0.125
  warmup_steps: 64
  lr: 0.0005
  adam_eps: 1.0e-08
  schedule: constant
  max_grad_norm: 10.0
  tau: 1.0
  target_every: 250
  epsilon: 0.5
  epsilon_decay: 0.1
  reward_scale: 1.0
  reward_bounds: null
  normalize_observations: false
  observation_clip: 5.0
  smallest_std: 0.1
  freeze_normalizer_after: null
  network:
    encoder: cnn_tiny
    hidden:
    - 8
    - 8
    activation: relu
    layer_norm: false
    output_init: null
  replay:
    size: 200
    stacked_frames: auto
    priority: 0.0
    correction: 0.4
  her:
    strategy: none
    k: 4.0
    idle_weight: 1.0
    info_keys: []
  double: true
  dueling: false
  huber: 1.0
env:
  family: atari
  library: atari
  id: Pong
  entry_point: null
  kwargs:
    screen_size: 40
    max_frames: 240
  per_env: {}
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
  spin: false
  bind_to: none
  hostfile: null
  mpiexec: null
  mpiexec_args: []
eval:
  every: 0
  final: false
  episodes: 10
  deterministic: true
  max_steps: 30000
  kwargs: {}
  on_training_env: false
stop:
  mean_return: null
  episodes: null
  seconds: null
  patience: null
curriculum:
  lessons: []
  score: success_rate
  threshold: 0.9
  window: 20
  shares:
  - 0.25
  - 0.25
  - 0.5
  iterations: 5
  finish: true
checkpoint:
  every: 100000
  keep: 1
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
