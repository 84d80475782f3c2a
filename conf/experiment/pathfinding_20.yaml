# @package _global_
# One policy for any team and map, scored with eight agents on 20×20. It learns on small, crowded
# maps, where most steps have a conflict to settle.
defaults:
  - override /algo: ippo
  - override /env: pathfinding

steps: 307_200
env:
  kwargs:
    size: 20
    agents: 8
    density: 0.2
    paths: true
    goal_vector: false
    mask_agents: false  # So that an agent can follow another, and ask it for its cell.
    # Only delays cost, and an agent shares those of its neighbours, so that giving way pays.
    delay_reward: -0.1
    neighbour_delay_reward: -0.1
    off_goal_reward: 0.0
    on_goal_reward: 0.0
    finish_reward: 0.0
    collision_reward: 0.0
algo:
  gamma: 0.95
  gae_lambda: 0.8
  minibatch_size: 64
  epochs: 2
  agents:
    cloning: 0.3  # Trial and error seldom finds that an agent should leave its goal for another.
  network:
    hidden: [128, 128]
    shared: true
curriculum:
  lessons:
    - {size: 8, agents: 8, density: [0.1, 0.25, 0.35]}
  finish: false
log:
  info: [solved, makespan, collisions, cost_ratio]
