"""The off-policy actor-critic that DDPG, TD3 and SAC are built on."""
