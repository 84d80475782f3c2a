# CartPole-v1 that shows only the position and the angle, so a policy needs memory.
entry_point: drillbook.envs.tasks.cartpole_no_velocity:CartPoleNoVelocity
kwargs:
  max_episode_steps: 500
