# A robot arm moves its gripper to a goal. Needs the robotics extra.
library: robotics
family: fetch
id: FetchReach-v4
