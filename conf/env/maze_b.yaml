# A point finds its way to a goal, inside or outside a ring with one gap.
entry_point: drillbook.envs.tasks.maze:Maze
family: maze
kwargs:
  layout: b
  max_episode_steps: 50
