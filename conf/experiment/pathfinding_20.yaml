# @package _global_
# Eight agents on 20×20 maps, learned through smaller maps and with a planner to imitate.
defaults:
  - override /algo: ippo
  - override /env: pathfinding

steps: 153_600
env:
  kwargs:
    size: 20
    agents: 8
    density: 0.2
algo:
  agents:
    cloning: 0.25
curriculum:
  lessons:
    - {size: 8, agents: 8, density: 0.1}
    - {size: 12, agents: 8, density: 0.2}
    - {size: 16, agents: 8, density: 0.2}
    - {size: 20, agents: 8, density: 0.2}
  threshold: 0.85
  window: 50
  shares: [0.5, 0.25, 0.25]
  finish: false
