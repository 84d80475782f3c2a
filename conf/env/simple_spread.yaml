# Three agents cover three landmarks without colliding. Needs the pettingzoo extra.
library: pettingzoo
id: mpe2.simple_spread_v4
