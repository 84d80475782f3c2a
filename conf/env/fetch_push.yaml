# A robot arm pushes a block to a goal. Needs the robotics extra.
library: robotics
family: fetch
id: FetchPush-v4
