# Three agents cover three landmarks without colliding. Needs the pettingzoo extra.
library: pettingzoo
id: mpe/simple_spread-v4
