# HalfCheetah-v5 as one batched env: the same dynamics, quicker, and no rendering. Needs the mujoco extra.
entry_point: drillbook.envs.tasks.half_cheetah:HalfCheetahs
batched: true
family: mujoco
