"""Moves tensors between the host, the device and the ranks."""

import numpy as np
import torch
from torch import Tensor

from ...contracts import Array, Communicator


def as_tensor(array: Array) -> Tensor:
    """Contiguous. Records become their bytes, along a further axis."""
    plain = array[..., None].view("uint8") if array.dtype.names else array
    return torch.from_numpy(np.asarray(plain, order="C"))


def to_device(array: Array, device: torch.device) -> Tensor:
    tensor = as_tensor(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def sum_over_ranks(tensor: Tensor, comm: Communicator) -> Tensor:
    """In place. A GPU's tensors go through the host, so that MPI needs no CUDA support."""
    if tensor.is_cpu:
        comm.sum(tensor.numpy())
    elif comm.size > 1:
        host = torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor)
        comm.sum(host.numpy())
        tensor.copy_(host, non_blocking=True)
    return tensor
