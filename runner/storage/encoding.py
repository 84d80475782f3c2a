"""A state as JSON. What JSON lacks is an object whose "$" names its kind. Nothing is pickled."""

import base64
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ...contracts import Array, RunError

_INLINE_BYTES = 2**15  # A smaller array stands in the JSON, which saves a file and a flush.
_CHUNK_BYTES = 2**24

Store = Callable[[bytes], str]
Fetch = Callable[[str], bytes]


def encode(value: Any, store: Store) -> Any:
    """`store` keeps a chunk of a large array and returns its name."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(each, store) for each in value]
    if isinstance(value, tuple):
        return {"$": "tuple", "items": encode(list(value), store)}
    if isinstance(value, dict):
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: encode(each, store) for key, each in value.items()}
        return {"$": "dict", "items": encode([list(item) for item in value.items()], store)}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"$": "array", **_encode_array(value, store)}
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return {"$": "tensor", **_encode_array(value.numpy(force=True), store)}
    raise RunError(
        f"a checkpoint holds tensors, arrays and plain data, and a state_dict() has a "
        f"{type(value).__name__}. Convert it there."
    )


def decode(value: Any, fetch: Fetch) -> Any:
    if isinstance(value, list):
        return [decode(each, fetch) for each in value]
    if not isinstance(value, dict):
        return value
    match value.get("$"):
        case "tuple":
            return tuple(decode(value["items"], fetch))
        case "dict":
            return dict(decode(value["items"], fetch))
        case "array":
            return _decode_array(value, fetch)
        case "tensor":
            import torch

            return torch.from_numpy(_decode_array(value, fetch))
    return {key: decode(each, fetch) for key, each in value.items()}


def _encode_array(array: Array, store: Store) -> dict[str, Any]:
    header = {"dtype": _describe(array.dtype), "shape": list(array.shape)}
    data = array.ravel().view(np.uint8)
    if len(data) < _INLINE_BYTES:
        return {**header, "base64": base64.b64encode(data.tobytes()).decode()}
    starts = range(0, len(data), _CHUNK_BYTES)
    return {**header, "chunks": [store(data[at : at + _CHUNK_BYTES].tobytes()) for at in starts]}


def _decode_array(stored: dict[str, Any], fetch: Fetch) -> Array:
    data = bytearray(base64.b64decode(stored.get("base64", "")))
    for name in stored.get("chunks", ()):
        data += fetch(name)
    return np.frombuffer(data, _dtype_from(stored["dtype"])).reshape(stored["shape"])


def _describe(dtype: np.dtype[Any]) -> Any:
    """A name, or for records a name, a dtype and a shape for each field."""
    if not dtype.names:
        return dtype.str
    fields = [[name, _describe(dtype[name].base), [*dtype[name].shape]] for name in dtype.names]
    return {"fields": fields, "aligned": dtype.isalignedstruct}


def _dtype_from(described: Any) -> np.dtype[Any]:
    if isinstance(described, str):
        return np.dtype(described)
    fields = [(name, _dtype_from(base), tuple(shape)) for name, base, shape in described["fields"]]
    return np.dtype(fields, align=described["aligned"])
