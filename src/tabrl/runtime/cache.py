"""The disk cache of compiled kernels. A corrupt file or a full disk only costs a compilation."""

import contextlib
import hashlib
import pickle
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, runtime, serialize

_CHECKSUM_BYTE_COUNT = hashlib.sha256().digest_size


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """One checksummed file per signature.

    Numba's own cache numbers its files through a shared index file, so two concurrent first runs
    can store one signature's code under another.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        """Raise AttributeError if a Numba internal is missing: now, and not during a call."""
        super().__init__(function)
        self._compute_key = self._index_key
        self._is_cacheable = self._impl.check_cachable
        self._reduce_result = self._impl.reduce
        self._rebuild_result = self._impl.rebuild
        self._get_source_stamp = self._impl.locator.get_source_stamp
        self._file_stem = self._impl.filename_base
        self._serialize = serialize.dumps
        self._initialize_runtime = runtime.rtsys.initialize

    def load_overload(self, signature: Any, context: Any) -> Any:
        key = self._compute_key(signature, context.codegen())
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        checksum = content[:_CHECKSUM_BYTE_COUNT]
        payload = content[_CHECKSUM_BYTE_COUNT:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        stored_key, reduced_result = pickle.loads(payload)
        # Numba would import its whole compiler and SciPy here, which doubles the start-up time.
        self._initialize_runtime(context)
        return self._rebuild_result(context, reduced_result) if stored_key == key else None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        if not self._is_cacheable(compile_result):
            return
        key = self._compute_key(signature, compile_result.codegen)
        payload = self._serialize((key, self._reduce_result(compile_result)))
        temporary_path = Path(self.cache_path, f"{secrets.token_hex(8)}.tmp")
        with contextlib.suppress(OSError):
            try:
                temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
                temporary_path.replace(self._get_path(key))
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, key: Any) -> Path:
        identity = repr((key, numba.__version__, self._get_source_stamp()))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._file_stem}.{digest}.nbc")
