# Breakout from pixels.
library: atari
family: atari
id: Breakout
