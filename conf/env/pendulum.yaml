# Swing a pendulum up and hold it there.
id: Pendulum-v1
