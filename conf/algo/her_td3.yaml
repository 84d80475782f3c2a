# TD3 with hindsight experience replay, for envs with goals.
name: td3
gamma: 0.98
epsilon: 0.3
update_ratio: 0.4
normalize_observations: true
noise:
  normal: 0.2
her:
  strategy: future
