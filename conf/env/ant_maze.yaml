# A four-legged robot walks to a goal in a U-shaped maze. Needs the robotics extra.
library: robotics
family: ant_maze
id: AntMaze_UMaze-v5
kwargs:
  include_cfrc_ext_in_observation: false
