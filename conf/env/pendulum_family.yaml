# Pendulum-v1 with a gravity, mass, length and target angle that a meta-learner's tasks may change.
entry_point: drillbook.envs.tasks.pendulum_family:PendulumFamily
family: pendulum
kwargs:
  gravity: 10.0
  mass: 1.0
  length: 1.0
  target: 0.0
  max_episode_steps: 200
