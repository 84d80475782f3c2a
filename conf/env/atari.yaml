# Any Atari game, with the standard preprocessing: give env.id, such as SpaceInvaders.
library: atari
family: atari
