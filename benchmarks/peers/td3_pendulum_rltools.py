"""RLtools' TD3 on Pendulum: 256-256 networks, batches of 256."""

from td3_on_rltools import time_td3

time_td3(width=256, batch_size=256)
