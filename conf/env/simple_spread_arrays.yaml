# The same task as simple_spread, stepped as arrays. It is many times quicker.
entry_point: drillbook.envs.tasks.spread:Spread
family: simple_spread
