# A flat, upright robot walks. Needs the mujoco extra.
id: Walker2d-v5
family: mujoco
