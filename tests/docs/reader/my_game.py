"""What the docs call `my_game`."""

from team_toys import Leaving

parallel_env = Leaving
