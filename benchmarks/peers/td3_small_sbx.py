"""SBX's TD3 on Pendulum: 64-64 networks, batches of 64."""

from td3_on_sbx import time_td3

time_td3(width=64, batch_size=64)
