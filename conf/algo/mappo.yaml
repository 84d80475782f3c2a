# PPO for several agents, with a critic that also sees the global state.
defaults:
  - ippo
  - _self_

agents:
  central_critic: true
