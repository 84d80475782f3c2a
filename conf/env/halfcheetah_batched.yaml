# HalfCheetah-v5 as one batched env: the same dynamics, quicker, and no rendering. Needs the mujoco extra.
defaults:
  - halfcheetah
  - _self_

entry_point: drillbook.envs.tasks.half_cheetah:HalfCheetahs
batched: true
family: mujoco
