# Any MiniGrid task, without its mission text: give env.id. Needs the minigrid extra.
library: minigrid
family: minigrid
