# Rock an underpowered car out of a valley.
id: MountainCarContinuous-v0
