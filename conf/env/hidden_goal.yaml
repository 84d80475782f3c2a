# A point mass, whose goal a meta-learner's tasks move. Only the reward tells where it is.
entry_point: drillbook.envs.tasks.hidden_goal:HiddenGoal
kwargs:
  x: 0.5
  y: 0.5
  max_episode_steps: 20
