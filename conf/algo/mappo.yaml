# PPO for several agents, with a critic that also sees the global state.
name: ppo
agents:
  central_critic: true
