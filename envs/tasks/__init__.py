"""Envs of our own."""


def is_team(library: object, entry_point: object) -> bool:
    """Whether an env is known, before it is made, to have several agents."""
    ours = (f"{__name__}.pathfinding.", f"{__name__}.spread")
    return library == "pettingzoo" or str(entry_point).startswith(ours)
