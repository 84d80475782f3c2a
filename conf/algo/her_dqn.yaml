# DQN with hindsight experience replay, for envs with goals.
name: dqn
gamma: 0.95
her:
  strategy: future
