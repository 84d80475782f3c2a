# Fetch a key, open a door and reach the goal. Needs the minigrid extra.
library: minigrid
family: minigrid
id: MiniGrid-DoorKey-5x5-v0
