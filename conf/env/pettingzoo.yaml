# Any parallel PettingZoo env: set env.id to its module, or env.entry_point to its factory.
library: pettingzoo
