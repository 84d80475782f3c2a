# Any Gymnasium-Robotics task: give env.id, such as FetchSlide-v4. Needs the robotics extra.
library: robotics
