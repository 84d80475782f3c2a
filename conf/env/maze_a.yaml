# A point finds its way to a goal, between short walls.
entry_point: drillbook.envs.tasks.maze:Maze
family: maze
kwargs:
  layout: a
  max_episode_steps: 50
