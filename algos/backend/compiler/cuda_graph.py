"""A function's kernels, captured once on a GPU and then replayed."""

from collections.abc import Callable

import torch


def capture(function: Callable[[], object], undo: Callable[[], None]) -> Callable[[], None]:
    """`undo` puts back what a call of the function has changed."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # Libraries must have set themselves up before a capture.
        for _ in range(3):
            function()
            undo()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        function()
    return graph.replay
