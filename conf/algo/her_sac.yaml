# SAC with hindsight experience replay, for envs with goals.
name: sac
gamma: 0.95
lr: 1e-3
temperature: 0.1
normalize_observations: true
her:
  strategy: future
