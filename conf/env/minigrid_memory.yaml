# Remember an object, and find its match down a corridor. Needs the minigrid extra.
library: minigrid
family: minigrid
id: MiniGrid-MemoryS7-v0
