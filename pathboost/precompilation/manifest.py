"""The kernels to compile ahead of use, with their signatures. `benchmarks/record_kernels.py` writes the file."""

import json
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

MANIFEST_PATH = Path(__file__).with_name("manifest.jsonl")


class ManifestEntry(NamedTuple):
    """A kernel that Python code calls. Its callees are compiled with it."""

    name: str  # "module:function"
    is_used_by_fit: bool  # by the default recipe on structure files
    signatures: list[list[Any]]  # for each signature, `encode_type` of each argument


def read_manifest() -> list[ManifestEntry]:
    """Return the entries in the order of their first use."""
    lines = MANIFEST_PATH.read_text(encoding="utf-8").splitlines()
    return [ManifestEntry(**json.loads(line)) for line in lines]


def encode_type(numba_type: Any) -> Any:
    """Return `numba_type` as JSON data: a string for an array or a scalar, and a dictionary for a tuple."""
    if isinstance(numba_type, types.Bytes):
        return "bytes"
    if isinstance(numba_type, types.Array):
        access = "" if numba_type.mutable else " readonly"
        return f"{_encode_dtype(numba_type.dtype)} {numba_type.ndim} {numba_type.layout}{access}"
    if isinstance(numba_type, types.BaseTuple):
        tuple_class = getattr(numba_type, "instance_class", tuple)
        return {f"{tuple_class.__module__}:{tuple_class.__name__}": list(map(encode_type, numba_type))}
    if isinstance(numba_type, types.Number | types.Boolean | types.NoneType):
        return str(numba_type)
    raise TypeError(f"The manifest has no encoding for the argument type {numba_type}.")


def decode_type(encoded: Any) -> Any:
    """Return the numba type for a result of `encode_type`."""
    if isinstance(encoded, dict):
        ((class_name, items),) = encoded.items()
        return types.BaseTuple.from_types(list(map(decode_type, items)), resolve_name(class_name))
    if encoded == "bytes":
        return types.Bytes(types.uint8, 1, "C", readonly=True)
    dtype_name, *array_fields = encoded.split()
    dtype = _decode_dtype(dtype_name)
    if not array_fields:
        return dtype
    dimension_count, layout, *flags = array_fields
    return types.Array(dtype, int(dimension_count), layout, readonly="readonly" in flags)


def _encode_dtype(dtype: Any) -> str:
    """Return the name of a scalar type, or "name:type,name:type" for an aligned structured type."""
    if isinstance(dtype, types.Record):
        return ",".join(f"{name}:{field_type}" for name, field_type in dtype.members)
    return str(dtype)


def _decode_dtype(encoded: str) -> Any:
    if ":" not in encoded:
        return getattr(types, encoded)
    fields: list[Any] = [tuple(field.split(":")) for field in encoded.split(",")]
    return from_dtype(np.dtype(fields, align=True))
