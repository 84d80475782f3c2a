# Flip 20 bits until they match a goal. env.kwargs.continuous=true is for DDPG, TD3 and SAC.
entry_point: drillbook.envs.tasks.bit_flip:BitFlip
family: bitflip
kwargs:
  bits: 20
  continuous: false
