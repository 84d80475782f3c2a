# A robot arm carries a block to a goal. Needs the robotics extra.
library: robotics
family: fetch
id: FetchPickAndPlace-v4
