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
  name: ppo
  entry_point: null
  gamma: 0.99
  gae_lambda: 0.95
  batch_size: 64
  minibatch_size: 32
  epochs: 2
  lr: 0.0003
  adam_eps: 1.0e-05
  schedule: constant
  entropy_coef: 0.0
  normalize_observations: true
  observation_clip: 5.0
  freeze_normalizer_after: null
  normalize_advantages: true
  normalize_returns: false
  network:
    encoder: cnn_tiny
    hidden:
    - 8
    activation: tanh
    shared: true
    init: orthogonal
    log_std: 0.0
    memory: none
    memory_size: 64
    noisy: false
    second_value: []
    phases:
      starts: []
      feature: -1
      key: null
  sequence_length: 32
  actions:
    distribution: gaussian
    levels: 3
    beta_floor: 1.0
    spread: learned
    mean_sigmoid: null
  mirror:
    observations: []
    observation_signs: []
    actions: []
    action_signs: []
    history: 1
    pool_normalizer: true
  hard_seeds:
    probability: 0.0
    below: null
    capacity: 1000
  clip: 0.2
  clip_schedule: constant
  entropy_schedule: constant
  value_coef: 0.5
  value_clip: null
  max_grad_norm: 0.5
  desired_kl: null
  stop_kl: null
  optimizer: adam
  value_lr: null
  agents:
    shared_actor: true
    shared_critic: true
    central_critic: false
    valid_coef: 0.0
    blocking_coef: 0.0
    cloning: 0.0
env:
  family: atari
  library: atari
  id: ALE/Pong-v5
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
