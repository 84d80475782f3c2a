"""PIBT (Okumura et al., 2022): an agent takes its best cell, and whoever stands there gives way."""

from collections.abc import Callable, Iterable

Positions = tuple[int, ...]


def next_positions(
    now: Positions,
    order: list[int],
    preferences: Callable[[int], Iterable[int]],
    fixed: Positions = (),
) -> Positions | None:
    """`order` begins with the most urgent agents, and `fixed` has the cells that those must take.

    It is None only where the fixed cells leave no lawful move.
    """
    standing = {cell: agent for agent, cell in enumerate(now)}
    going: dict[int, int] = {}
    taken: set[int] = set()

    def take(agent: int, cell: int) -> bool:
        if cell in taken or going.get(standing.get(cell, -1)) == now[agent]:
            return False
        going[agent] = cell
        taken.add(cell)
        return True

    def push(first: int) -> bool:
        """Each agent of the chain waits for the next one to make room."""
        chain = [(first, iter(preferences(first)))]
        while chain:
            agent, cells = chain[-1]
            cell = next((each for each in cells if take(agent, each)), None)
            if cell is None:
                going[agent] = now[agent]
                chain.pop()
            elif (other := standing.get(cell)) is None or other in going:
                return True
            else:
                chain.append((other, iter(preferences(other))))
        return False

    if all(map(take, order, fixed)) and all(each in going or push(each) for each in order):
        return tuple(going[agent] for agent in range(len(now)))
    return None
