# Any parallel PettingZoo env: set env.id to its registered id or its module, or env.entry_point to its factory.
library: pettingzoo
