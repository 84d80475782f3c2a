"""Small maps for path finding, and the rules that any walk on one keeps."""

from pathlib import Path

import numpy as np

from drillbook.envs.tasks.pathfinding.env import PathFinding

STAY, UP, RIGHT, DOWN, LEFT = range(5)


def write_files(rows, *entries, newline="\n", encoding="utf-8", gap="\t", name="a.map"):
    """An entry is a start's x and y, and a goal's."""
    size = [len(rows[0]), len(rows)]
    texts = {
        "a.map": ["type octile", f"height {size[1]}", f"width {size[0]}", "map", *rows, ""],
        "a.scen": ["version 1", *(gap.join(map(str, [0, name, *size, *e, 1.5])) for e in entries)],
    }
    for path, lines in texts.items():
        Path(path).write_text("\n".join(lines) + "\n", encoding, newline=newline)
    return {"map_file": "a.map", "scenario_file": "a.scen", "agents": len(entries)}


def begin(rows, *entries, **arguments):
    env = PathFinding(**write_files(rows, *entries) | arguments)
    return env, env.reset(seed=0)[0]


def step(env, *actions):
    return env.step(dict(zip(env.names, actions, strict=False)))


def places(env):
    return env.worlds.places(env.slots, env.worlds.position[env.slots])[0, : len(env.problem.goals)]


def assert_lawful(obstacles, paths):
    assert not obstacles[paths[..., 0], paths[..., 1]].any()
    assert np.abs(np.diff(paths, axis=0)).sum(2).max(initial=0) <= 1
    cells = (paths @ [len(obstacles), 1]).tolist()
    for before, now in zip([cells[0], *cells], cells, strict=False):
        assert len(set(now)) == len(now)
        moves = {(a, b) for a, b in zip(before, now, strict=True) if a != b}
        assert not any((b, a) in moves for a, b in moves)
