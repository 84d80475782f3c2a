# Any Gymnasium env: give env.id (Id-v0 or module:Id-v0) or env.entry_point (module:callable).
library: gymnasium
