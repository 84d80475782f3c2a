# A flat, two-legged robot runs. Needs the mujoco extra.
id: HalfCheetah-v5
family: mujoco
