# @package _global_
# Path finders meet the maps again on which they failed. Control: algo.hard_seeds.probability=0.
defaults:
  - override /algo: ippo
  - override /env: pathfinding

steps: 51_200
algo:
  hard_seeds:
    probability: 0.5
eval:
  kwargs:
    compare_with_planner: false
