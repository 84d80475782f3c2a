# Pendulum-v1 as one batched env: the same dynamics, several times quicker, and no rendering.
entry_point: drillbook.envs.tasks.pendulum:Pendulums
batched: true
family: pendulum
