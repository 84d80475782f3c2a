# A point finds its way to a goal. A closed ring keeps it from 25 of the 97.
entry_point: drillbook.envs.tasks.maze:Maze
family: maze
kwargs:
  layout: c
  max_episode_steps: 50
