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
  name: meta_td3
  entry_point: null
  gamma: 0.99
  n_step: 1
  batch_size: 16
  collect_steps: 16
  update_ratio: 0.25
  warmup_steps: 0
  lr: 0.001
  adam_eps: 1.0e-08
  schedule: constant
  max_grad_norm: null
  tau: 0.005
  target_every: 2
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
    size: 1000000
    stacked_frames: auto
    priority: 0.0
    correction: 0.4
  her:
    strategy: none
    k: 4.0
    idle_weight: 1.0
    info_keys: []
  actor_lr: null
  policy_delay: 2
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
  target_noise: 0.2
  target_noise_clip: 0.5
  noise:
    normal: 0.1
    ou: 0.0
    ou_theta: 0.15
    ou_dt: 0.01
    parameter: 0.0
  tasks:
    ranges:
      mass:
      - 0.5
      - 1.5
    count: 100
    held_out: []
  tasks_per_step: 2
  adapt_steps: 48
  test_steps: 16
  proximal: 0.002
  cg_iterations: 5
  adaptation_weight: 1.0
  implicit_clip: 0.25
  meta_optimizer: sgd
  meta_lr: 0.5
env:
  family: pendulum
  library: gymnasium
  id: null
  entry_point: drillbook.envs.tasks.pendulum_family:PendulumFamily
  kwargs:
    gravity: 10.0
    mass: 1.0
    length: 1.0
    target: 0.0
    max_episode_steps: 25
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
