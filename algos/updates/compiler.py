"""Makes functions of tensors fast. Every use of torch's private interfaces is in this file."""

import logging
import os
import shutil
import signal
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from filelock import FileLock
from platformdirs import user_cache_path
from torch import Tensor

from .rewrites import REWRITES

log = logging.getLogger(__name__)

Stage = Callable[[list[Tensor]], object]

_SMALLEST_BATCH = 2**16


def find_cpp_compiler() -> str | None:
    return shutil.which(
        os.environ.get("CXX", "clang++" if os.uname().sysname == "Darwin" else "g++")
    )


class Compiler:
    """Ahead-of-time C++ on a CPU and a CUDA graph on a GPU, or plain calls if not `enabled`."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.seconds = 0.0

    def prepare(
        self, function: Callable[..., None], example: list[Tensor], name: Callable[[], str]
    ) -> Stage:
        """`function`, which changes tensors in place, for arguments shaped like `example`."""
        if self.enabled:
            began = time.perf_counter()
            try:
                if example[0].is_cuda:
                    return _CudaGraph(function, example)
                return _load(_cached(function, example, name()))
            except Exception as error:
                cause = (str(error).strip() or type(error).__name__).splitlines()[0]
                log.warning("The update could not be compiled, so it runs eagerly: %s", cause)
                self.enabled = False
            finally:
                self.seconds += time.perf_counter() - began
        return lambda arguments: function(*arguments)


def _cached(function: Callable[..., None], example: list[Tensor], name: str) -> Path:
    folder = Path(os.environ.get("DRILLBOOK_CACHE") or user_cache_path("drillbook"))
    package = folder / f"{name}.pt2"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(package.with_suffix(".lock"), poll_interval=0.2):  # One rank compiles for all.
        if not package.exists():
            log.info("Compiling the update. Later runs will load it from %s.", folder)
            partial = package.with_suffix(".partial.pt2")
            # The compiler inherits this mask, so a request to stop cannot kill it halfway.
            stops = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
            try:
                _compile(function, example, partial)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            partial.replace(package)
    return package


def _compile(function: Callable[..., None], example: list[Tensor], package: Path) -> None:
    from torch._inductor import aoti_compile_and_package
    from torch.fx.experimental.proxy_tensor import make_fx

    def returning(*arguments: Tensor) -> tuple[()]:
        function(*arguments)
        return ()

    options = {
        "compile_threads": 1,
        "pattern_matcher": False,  # It would undo the rewrites.
        "size_asserts": False,
        "cpp.threads": torch.get_num_threads(),
        "cpp.enable_floating_point_contract_flag": "fast",
    }
    copies = tuple(tensor.clone() for tensor in example)
    with warnings.catch_warnings(action="ignore"):
        graph = make_fx(returning, decomposition_table=REWRITES)(*copies)
        program = torch.export.export(graph, copies)
        aoti_compile_and_package(program, package_path=str(package), inductor_configs=options)


def _load(package: Path) -> Stage:
    # `aoti_load_package` would import the compiler, and check the arguments of every call.
    loader = torch._C._aoti.AOTIModelPackageLoader(str(package), "model", True, 1, -1)
    return loader.run


class _CudaGraph:
    """Replays the function's kernels on tensors of its own, copying the arguments in and out."""

    def __init__(self, function: Callable[..., None], example: list[Tensor]) -> None:
        self._own = [tensor.clone() for tensor in example]
        versions = [tensor._version for tensor in self._own]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # Libraries must have set themselves up before a capture.
            for _ in range(3):
                function(*self._own)
        torch.cuda.current_stream().wait_stream(stream)
        self._written = [i for i, each in enumerate(self._own) if each._version != versions[i]]
        self._copied: dict[int, tuple[Tensor, int]] = {}
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            function(*self._own)

    def __call__(self, arguments: list[Tensor]) -> None:
        for position, (own, given) in enumerate(zip(self._own, arguments, strict=True)):
            source, version = self._copied.get(position, (None, 0))
            # A batch is copied only once. A view of flat weights changes without a new version.
            is_batch = _SMALLEST_BATCH <= given.nbytes == given.untyped_storage().nbytes()
            if not is_batch or given is not source or given._version != version:
                own.copy_(given)
                self._copied[position] = (given, given._version)
        self._graph.replay()
        for position in self._written:
            arguments[position].copy_(self._own[position])
