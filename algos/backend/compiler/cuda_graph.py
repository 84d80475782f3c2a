"""A function's kernels, captured once on a GPU and then replayed."""

from collections.abc import Callable

import torch

from .recorder import randomness_kept


def capture(function: Callable[[], object], undo: Callable[[], None]) -> Callable[[], None]:
    """`undo` puts back what a call of the function has changed."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    try:
        # Libraries must have set themselves up before a capture.
        with torch.cuda.stream(stream), randomness_kept():
            for _ in range(3):
                try:
                    function()
                finally:
                    undo()
    finally:
        torch.cuda.current_stream().wait_stream(stream)
    # A capture that fails does not leave its own stream, so the first context returns from it.
    with torch.cuda.stream(torch.cuda.current_stream()), torch.cuda.graph(graph):
        function()
    return graph.replay
