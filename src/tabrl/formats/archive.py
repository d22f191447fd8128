"""The container of tabrl's own files: a NumPy .npz with a JSON header, and never a pickle."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.atomic_write import open_atomic

Header = dict[str, Any]
Arrays = dict[str, Any]

_PARSE_ERRORS = zipfile.BadZipFile, ValueError, KeyError, TypeError, EOFError, MemoryError


def write_archive(path: Path, kind: str, version: int, header: Header, arrays: Arrays) -> None:
    text = json.dumps({"format": f"tabrl {kind}", "version": version, **header})
    with open_atomic(path) as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(path: Path, kind: str, max_version: int) -> tuple[Header, Arrays]:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                members = zipfile.ZipFile(file).infolist()
                if any(member.compress_type != zipfile.ZIP_STORED for member in members):
                    raise ValueError("it is compressed")  # A small file could then fill memory.
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").tobytes())
            format_name = header["format"]
            version = int(header["version"])
        except _PARSE_ERRORS as error:
            raise InputError(
                f"{path} is not a tabrl {kind} file, or is damaged ({error})."
            ) from None
    if format_name != f"tabrl {kind}":
        raise InputError(f"{path} holds a {format_name}, not a tabrl {kind}.")
    if version > max_version:
        raise InputError(f"{path} is in format {version}, from a newer tabrl. Upgrade to read it.")
    return header, arrays


def write_checksummed_archive(
    path: Path, kind: str, version: int, header: Header, arrays: Arrays
) -> None:
    """For arrays of indices, which compiled code uses without bounds checks."""
    checksum = _compute_archive_checksum(header, arrays)
    write_archive(path, kind, version, {"contents": header, "digest": checksum}, arrays)


def read_checksummed_archive(path: Path, kind: str, max_version: int) -> tuple[int, Header, Arrays]:
    """Return the file's format version, its header and its arrays."""
    envelope, arrays = read_archive(path, kind, max_version)
    header = envelope.get("contents", {})
    if envelope.get("digest") != _compute_archive_checksum(header, arrays):
        raise InputError(f"{path} has been damaged or edited since it was saved.")
    return int(envelope["version"]), header, arrays


def compute_checksum(arrays: Arrays) -> str:
    """Hash the keys and the data. A record array is hashed by field, to skip its padding."""
    hasher = hashlib.sha256()
    for key, array in sorted(arrays.items()):
        hasher.update(key.encode())
        columns = [array[name] for name in array.dtype.names] if array.dtype.names else [array]
        for column in columns:
            hasher.update(np.ascontiguousarray(column).tobytes())
    return hasher.hexdigest()


def _compute_archive_checksum(header: Header, arrays: Arrays) -> str:
    return compute_checksum({json.dumps(header, sort_keys=True): np.empty(0), **arrays})
