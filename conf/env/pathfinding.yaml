# Agents on a grid with random obstacles, each on the way to a goal of its own.
entry_point: drillbook.envs.tasks.pathfinding.env:PathFinding
kwargs:
  size: 7
  agents: 4
  density: 0.1
  window: 3
  goal_vector: true
  blocking: false
