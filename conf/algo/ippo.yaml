# PPO for several agents, each of which is judged by what it observes itself.
name: ippo
