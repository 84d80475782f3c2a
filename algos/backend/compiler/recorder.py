"""Watches one eager call of a function. Every use of torch's private names is in this file."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn.functional import one_hot
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

# These hand a tensor's values to Python without passing the dispatcher.
_ESCAPES = {"tolist", "numpy", "__array__", "__dlpack__", "__repr__", "__format__", "data_ptr"}
_BRANCH = "it depends on a tensor's value"


class UntraceableError(Exception):
    """The cause, and the place in the source."""


@dataclass(eq=False)
class Memory:
    """A storage, as bytes. An external one is there before the call, and outlasts it."""

    data: Tensor
    is_external: bool
    # What it held before each change in place.
    history: list[Tensor] = field(default_factory=list)

    def at(self, version: int) -> Tensor:
        return self.history[version] if version < len(self.history) else self.data


@dataclass
class Call:
    """One ATen operation, with tensors that keep the shapes and strides they then had."""

    operator: Any
    arguments: Any
    options: dict[str, Any]
    result: Any
    mutated: list[Tensor]
    # The version that it left of each storage that it wrote.
    versions: dict[Memory, int]
    with_grad: bool
    place: str

    @property
    def name(self) -> str:
        return str(self.operator.overloadpacket.__name__).removesuffix("_")

    @property
    def is_random(self) -> bool:
        return torch.Tag.nondeterministic_seeded in self.operator.tags


@dataclass
class Outline:
    """What tells two recordings apart, without their temporaries."""

    # The operator, the arguments and the place.
    calls: list[tuple[object, str, str]]
    # The bytes, whether they are written, and the place of their first use.
    externals: dict[int, tuple[Tensor, bool, str]]

    def first_difference(self, other: "Outline") -> str | None:
        """The place at which the other does other work, or works on other tensors."""
        for ours, theirs in zip(self.calls, other.calls, strict=False):
            if ours[:2] != theirs[:2]:
                return theirs[2]
        pairs = zip(self.externals.values(), other.externals.values(), strict=True)
        for (one, is_written, _), (two, _, place) in pairs:
            if one.data_ptr() != two.data_ptr() and (is_written or not one.equal(two)):
                return place
        return None


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [map_tensors(function, each) for each in value]
    if isinstance(value, dict):
        return {key: map_tensors(function, each) for key, each in value.items()}
    return function(value) if isinstance(value, Tensor) else value


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []
    map_tensors(found.append, value)
    return found


def randomness_kept() -> contextlib.AbstractContextManager[None]:
    """For a trial call. It must draw nothing, since a resume makes its trials at other times."""
    return torch.random.fork_rng(
        [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    )


class Recording(TorchDispatchMode):
    """Views need no record: a tensor is a storage with an offset, a shape and strides."""

    def __init__(self, function: Callable[[], object]) -> None:
        """Calls `function`, and then puts back all that it changed."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[Call] = []
        self.memories: dict[int, Memory] = {}
        self.has_users_code = False
        self._obstacle: str | None = None
        try:
            with randomness_kept(), _no_validation(), _Functions(self), self:
                function()
        finally:
            for memory in self._changed():
                memory.history.append(memory.data.clone())
            self.rewind()
        if self._obstacle:
            raise UntraceableError(self._obstacle)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or the first call would spend seconds on importing torch._dynamo.

    def memory_of(self, tensor: Tensor, is_external: bool = True) -> Memory:
        storage = tensor.untyped_storage()
        if (address := storage.data_ptr()) not in self.memories:
            data = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
            self.memories[address] = Memory(data, is_external or not address)
        return self.memories[address]

    @property
    def is_on_gpu(self) -> bool:
        return any(each.data.is_cuda for each in self.memories.values())

    def rewind(self) -> None:
        for memory in self._changed():
            memory.data.copy_(memory.history[0])

    def _changed(self) -> list[Memory]:
        return [each for each in self.memories.values() if each.is_external and each.history]

    def give_up(self, cause: str) -> None:
        """Not by raising, which the function might catch."""
        self._obstacle = self._obstacle or f"{cause} at {self._place()}"

    def outline(self) -> Outline:
        numbers = {memory: number for number, memory in enumerate(self.memories.values())}
        outline = Outline([], {})

        def describe(place: str, t: Tensor) -> object:
            if (memory := self.memory_of(t)).is_external:
                outline.externals.setdefault(
                    numbers[memory], (memory.data, bool(memory.history), place)
                )
            return numbers[memory], t.storage_offset(), tuple(t.shape), t.stride(), t.dtype

        for call in self.calls:
            given = map_tensors(partial(describe, call.place), (call.arguments, call.options))
            outline.calls.append((call.operator, repr(given), call.place))  # There NaN equals NaN.
        outline.calls.append((None, "", "its end"))
        return outline

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.ops.aten.lift_fresh.default:  # A new constant, which may then be changed.
            func = torch.ops.aten.clone.default
        if func.is_view or (self._obstacle and not func._schema.is_mutable):
            return func(*args, **kwargs)
        mutated = _mutated(func, args, kwargs)
        given = map_tensors(self._fixed, (args, kwargs, mutated))
        for memory in dict.fromkeys(map(self.memory_of, mutated)):
            memory.history.append(memory.data.clone())
        known, result = len(self.memories), func(*args, **kwargs)
        if _depends_on_values(func, args):
            self.give_up(_BRANCH)
        if any(a.data_ptr() != b.data_ptr() for a, b in zip(mutated, given[2], strict=True)):
            self.give_up("it gives a tensor other memory")
        fixed = map_tensors(lambda each: self._fixed(each, is_external=False), result)
        is_view = len(self.memories) == known and not mutated and tensors_in(fixed)
        if not is_view and torch.Tag.inplace_view not in func.tags:
            versions = {
                m: len(m.history) for m in map(self.memory_of, tensors_in([fixed, mutated]))
            }
            state = (versions, torch.is_grad_enabled(), self._place())
            self.calls.append(Call(func, given[0], given[1], fixed, given[2], *state))
        return result

    def _fixed(self, tensor: Tensor, is_external: bool = True) -> Tensor:
        is_lazy = tensor._is_zerotensor() or tensor.is_conj() or tensor.is_neg()
        if is_lazy or tensor.layout != torch.strided:
            self.give_up("it has a tensor that is no plain array")
            return tensor
        self.memory_of(tensor, is_external)
        return tensor.detach()

    def _place(self) -> str:
        """The innermost line of the user's code, or else of ours."""
        frame, ours = inspect.currentframe(), ""
        while frame and frame.f_code is not Recording.__init__.__code__:
            module = frame.f_globals.get("__name__", "")
            if module.partition(".")[0] not in ("torch", "drillbook", "contextlib"):
                self.has_users_code = True
                return f"{frame.f_code.co_filename}:{frame.f_lineno}"
            if not ours and module.startswith("drillbook") and module != __name__:
                ours = f"{frame.f_code.co_filename}:{frame.f_lineno}"
            frame = frame.f_back
        return ours


class _Functions(TorchFunctionMode):
    """Sees the calls that Python makes, of which some never reach the dispatcher."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _ESCAPES:
            self._recording.give_up(_BRANCH)
        return (_one_hot if func is one_hot else func)(*args, **(kwargs or {}))


def _one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """Torch's own checks the range by a branch. A selection checks it too."""
    count = int(input.max()) + 1 if num_classes == -1 else num_classes
    classes = torch.arange(count, device=input.device)
    return (classes.index_select(0, input.flatten()).view(*input.shape, 1) == classes).long()


def _mutated(operator: Any, args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
    schema = operator._schema
    named = dict(zip((each.name for each in schema.arguments), args, strict=False)) | kwargs
    written = [each.name for each in schema.arguments if each.is_write]
    # Batch norm moves its statistics without saying so.
    return tensors_in([named.get(name) for name in (*written, "running_mean", "running_var")])


def _depends_on_values(operator: Any, args: Any) -> bool:
    if operator is torch.ops.aten.index.Tensor:
        return any(each.dtype in (torch.bool, torch.uint8) for each in tensors_in(args[1]))
    return bool(
        {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operator.tags}
    )


@contextlib.contextmanager
def _no_validation() -> Iterator[None]:
    """Torch's distributions branch on their arguments, but only to raise."""
    before = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(before)
