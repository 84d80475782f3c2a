"""Agents on a grid, each on the way to a goal of its own."""

FILE_ARGUMENTS = ("map_file", "scenario_file")


def is_pathfinding(entry_point: object) -> bool:
    return str(entry_point).startswith(f"{__name__}.")
