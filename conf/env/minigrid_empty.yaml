# Cross an empty room. Needs the minigrid extra.
library: minigrid
family: minigrid
id: MiniGrid-Empty-8x8-v0
