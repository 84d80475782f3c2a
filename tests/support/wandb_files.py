"""Reads the records of offline wandb runs."""

import json
import struct
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

BLOCK = 32_768
CHUNK_HEADER = struct.Struct("<IHB")


def wandb_files(folder):
    return sorted(Path(folder).glob("wandb/offline-run-*/*.wandb"))


def records(path, kind):
    data, position, payload, found = path.read_bytes(), 7, b"", []
    while position + CHUNK_HEADER.size <= len(data):
        if (left := -position % BLOCK) and left < CHUNK_HEADER.size:
            position += left
            continue
        _, length, chunk_kind = CHUNK_HEADER.unpack_from(data, position)
        position += CHUNK_HEADER.size + length
        payload += data[position - length : position]
        if chunk_kind in (1, 4):  # A whole record, or the last piece of one.
            record, payload = Record.FromString(payload), b""
            if record.WhichOneof("record_type") == kind:
                found.append(getattr(record, kind))
    return found


def history(path):
    return [
        {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in row.item}
        for row in records(path, "history")
    ]
