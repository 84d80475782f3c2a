# Any of EnvPool's batched envs: give env.id. Needs the envpool extra.
library: envpool
batched: true
