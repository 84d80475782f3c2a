# Hopper-v5 as one batched env: the same dynamics, quicker, and no rendering. Needs the mujoco extra.
entry_point: drillbook.envs.tasks.hopper:Hoppers
batched: true
family: mujoco
