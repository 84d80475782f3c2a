# Pong from pixels. Scores run from -21 to 21.
library: atari
family: atari
id: Pong
