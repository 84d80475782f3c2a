# A shop orders three products for 60 days, in whole units and raw dollars.
entry_point: drillbook.envs.tasks.inventory:Inventory
