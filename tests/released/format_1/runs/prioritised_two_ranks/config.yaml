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
  name: sac
  entry_point: null
  gamma: 0.99
  n_step: 3
  batch_size: 16
  collect_steps: 64
  update_ratio: 0.125
  warmup_steps: 64
  lr: 0.0003
  adam_eps: 1.0e-08
  schedule: constant
  max_grad_norm: null
  tau: 0.005
  target_every: 1
  epsilon: 0.0
  epsilon_decay: 0.0
  reward_scale: 1.0
  reward_bounds: null
  normalize_observations: false
  observation_clip: 5.0
  smallest_std: 0.1
  freeze_normalizer_after: null
  network:
    encoder: auto
    hidden:
    - 8
    - 8
    activation: relu
    layer_norm: false
    output_init: null
    action_layer: 0
  replay:
    size: 200
    stacked_frames: auto
    priority: 0.6
    correction: 0.4
  her:
    strategy: none
    k: 4.0
    idle_weight: 1.0
    info_keys: []
  actor_lr: null
  policy_delay: 1
  critics: 2
  weight_decay: 0.0
  action_penalty: 0.0
  normalize_returns: false
  pop_art: false
  demonstrations:
    file: null
    allow_pickle: false
    batch_size: 32
    weight: 10.0
    q_filter: false
  vds:
    members: 0
    weighting: std
    candidates: 1000
    batch_size: 1000
    update_ratio: 1.0
    lr: 0.001
    freeze_policy: false
  temperature: 1.0
  learn_temperature: true
  target_entropy: null
env:
  family: null
  library: gymnasium
  id: Pendulum-v1
  entry_point: null
  kwargs:
    max_episode_steps: 25
  per_env: {}
  wrappers: []
  batched: false
  step_timeout: null
  on_timeout: fail
  replay_on_resume: true
launcher:
  name: mpi
  num_cpu: 2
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
