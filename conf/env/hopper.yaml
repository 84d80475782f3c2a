# A one-legged robot hops. Needs the mujoco extra.
id: Hopper-v5
family: mujoco
