"""The state of an env and of each wrapper around it."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv, VectorWrapper

from ..contracts import State
from .attributes import Attributes, needs_a_reset_first, without_rows

# Their envs and wrappers carry nothing over a reset, but for those below and by a `state_dict`.
LIBRARIES = ("drillbook", "gymnasium", "gymnasium_robotics", "minigrid", "mpe2", "pettingzoo")
_CARRYING = (
    gymnasium.wrappers.NormalizeObservation,
    gymnasium.wrappers.NormalizeReward,
    gymnasium.wrappers.MaxAndSkipObservation,
)
_INNER_NAMES = ("env", "_env", "aec_env")  # PettingZoo's and old Gym's envs are found by these.
_FIXED = ("_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs", "_cached_spec", "spec", "metadata")
_SEEDED_AT_RESET = ("_np_random", "_np_random_seed")


def layers_of(env: Any) -> list[Any]:
    """The env and all envs inside it, innermost first."""
    return list({id(each): each for each in _layers_in(env, ())}.values())


def _layers_in(layer: Any, outer: tuple[int, ...]) -> Iterator[Any]:
    if id(layer) not in outer:
        for inner in (each for held in _inner_layers(layer).values() for each in held):
            yield from _layers_in(inner, (*outer, id(layer)))
        yield layer


def attributes_of(owner: Any) -> dict[str, Any]:
    """Python slows an object down once its `__dict__` is read, so Gymnasium's usual are spared."""
    if type(owner) is gymnasium.wrappers.TimeLimit:
        return {"env": owner.env}
    is_plain = type(owner).__module__.startswith("gymnasium.envs.")
    return {} if is_plain else getattr(owner, "__dict__", {})


def _inner_layers(layer: Any) -> dict[str, list[Any]]:
    inner = {}
    for name, value in attributes_of(layer).items():
        held = value if isinstance(value, list) else [value]
        is_by_name = name in _INNER_NAMES and hasattr(value, "step") and hasattr(value, "reset")
        if is_by_name or (held and all(isinstance(e, gymnasium.Env | VectorEnv) for e in held)):
            inner[name] = held
    return inner


def counts_lives(layer: Any) -> bool:
    """Whether it is like baselines' episodic-life wrapper, of which most are copies."""
    return "was_real_done" in attributes_of(layer)


def _has_state_methods(layer: Any) -> bool:
    # Asked of its class, as some wrappers pass unknown names on to their env.
    return all(hasattr(type(layer), name) for name in ("state_dict", "load_state_dict"))


class _Layer:
    def __init__(self, layer: Any, in_mid_episode: bool) -> None:
        inner = _inner_layers(layer)
        self.layer, self.is_wrapper = layer, "env" in inner
        ignored = (*_FIXED, *inner, *(() if in_mid_episode else _SEEDED_AT_RESET))
        self.attributes = None if _has_state_methods(layer) else Attributes(layer, ignored)

    def state(self, at_reset: bool = False) -> State:
        if not self.attributes:
            return {"state_dict": copy.deepcopy(self.layer.state_dict())}
        return self.attributes.at_reset() if at_reset else self.attributes.at_checkpoint()

    def load(self, state: State) -> None:
        if self.attributes:
            self.attributes.load(state)
        elif "state_dict" in state:
            self.layer.load_state_dict(copy.deepcopy(state["state_dict"]))


class Layers:
    """Made while the env is new. A state has a key for each layer that holds something.

    The innermost env goes by "env", and any other layer by the name of its class. With
    `in_mid_episode`, states also have what lasts only until the next reset.
    """

    def __init__(self, env: Any, in_mid_episode: bool = False) -> None:
        self._layers: dict[str, _Layer] = {}
        every, counts = layers_of(env), Counter[str]()
        if in_mid_episode and _has_state_methods(env.unwrapped):  # It answers for those inside.
            every = every[every.index(env.unwrapped) :]
        for layer in every:
            name = "env" if layer is every[0] else type(layer).__name__
            counts[name] += 1
            is_known = type(layer).__module__.partition(".")[0] in LIBRARIES
            # The lives of one game must not be put on another.
            carries = isinstance(layer, _CARRYING) if is_known else not counts_lives(layer)
            holds = in_mid_episode or carries
            if (holds or _has_state_methods(layer)) and hasattr(layer, "__dict__"):
                key = name if counts[name] == 1 else f"{name} {counts[name]}"
                self._layers[key] = _Layer(layer, in_mid_episode)

    def carried(self) -> State:
        """Just before a reset."""
        return {key: state for key, each in self._layers.items() if (state := each.state(True))}

    def present(self) -> State:
        """The states of "wrappers", and of the "cores" that they wrap."""
        parts: State = {"wrappers": {}, "cores": {}}
        for key, each in self._layers.items():
            if state := each.state():
                parts["wrappers" if each.is_wrapper else "cores"][key] = state
        return parts

    def are_all_in(self, state: State) -> bool:
        """Whether the cores can be restored from it alone."""
        return all(
            each.is_wrapper or not each.attributes or each.attributes.are_all_in(state.get(key, {}))
            for key, each in self._layers.items()
        )

    def shared_by(self, count: int, wrappers: State) -> State:
        """What a batched env's wrappers hold for all of its `count` envs alike."""
        return {
            key: without_rows(state, count)
            for key, state in wrappers.items()
            if isinstance(self._layers[key].layer, VectorWrapper)
        }

    def load(self, state: State, only_wrappers: bool = False) -> None:
        for key, each in self._layers.items():
            if each.is_wrapper or not only_wrappers:
                each.load(state.get(key, {}))

    def load_large(self, state: State) -> None:
        """Adds what `carried` had to leave out."""
        for key, each in self._layers.items():
            if each.attributes and key in state:
                each.attributes.load(state[key], only_large=True)

    def wrappers(self) -> list[Any]:
        return [each.layer for each in self._layers.values() if each.is_wrapper]


def prepare_for(state: State, reset: Callable[[], object]) -> None:
    """Lets a new env build what a state is to be put into."""
    if any(map(needs_a_reset_first, state.values())):
        reset()


class Adoption:
    """Trained wrappers' state, frozen, in an env that only plays. Each episode starts from it."""

    def __init__(self, layers: Layers, state: State) -> None:
        self._layers, self._state = layers, state
        self._own = layers.present()["wrappers"]
        # Gymnasium's normalisers have this switch, which freezes their running statistics.
        self._switches = [
            (each, each.update_running_mean)
            for each in layers.wrappers()
            if hasattr(type(each), "update_running_mean") or "update_running_mean" in vars(each)
        ]
        self.renew()

    def renew(self) -> None:
        self._layers.load(self._state, only_wrappers=True)
        for wrapper, _ in self._switches:
            wrapper.update_running_mean = False

    def end(self) -> None:
        self._layers.load(self._own, only_wrappers=True)
        for wrapper, was_updating in self._switches:
            wrapper.update_running_mean = was_updating
