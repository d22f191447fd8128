"""Read SciPy sparse matrices, whose index arrays may be corrupt."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.model.builders.raw_model import validate_outcome_count
from tabrl.model.input_conversion import to_float_array
from tabrl.model.row_statistics import RowStatistics, SparseRows, compute_row_statistics


def is_sparse(array: object) -> bool:
    # A caller who has a sparse matrix has imported SciPy. The others must not pay for the import.
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(array)


def convert_to_csr(name: str, matrix: Any) -> Any:
    """The dense or sparse argument `name` as a CSR matrix.

    SciPy's conversions do not check bounds, so the indices are validated first. The exception is
    the column indices of a `P` that is already CSR: `read_csr_rows` reads those in any case.
    """
    import scipy.sparse

    try:
        if not is_sparse(matrix):
            return scipy.sparse.csr_array(matrix)
        if matrix.format in ("csr", "csc", "bsr"):
            _validate_compressed(matrix, check_indices=matrix.format != "csr" or name != "P")
        elif matrix.format == "coo":  # The constructor validates the coordinates.
            matrix = scipy.sparse.coo_array((matrix.data, matrix.coords), matrix.shape)
        return matrix.tocsr()
    except ValueError as error:
        raise InputError(f"The sparse {name} is corrupt: {error}.") from None


def interleave_action_matrices(name: str, matrices: Sequence[Any]) -> Any:
    """One (S, S) matrix per action as a CSR matrix of shape (S*A, S), with row s*A + a."""
    import scipy.sparse

    state_count = matrices[0].shape[0]
    for action, matrix in enumerate(matrices):
        if matrix.shape != (state_count, state_count) or state_count == 0:
            raise InputError(f"{name}[{action}] has shape {matrix.shape}, and must be (S, S).")
    stacked = scipy.sparse.vstack(
        [convert_to_csr(f"{name}[{action}]", matrix) for action, matrix in enumerate(matrices)],
        format="csr",
    )
    return stacked[np.arange(stacked.shape[0]).reshape(-1, state_count).T.ravel()]


def read_csr_rows(matrix: Any, copy: bool) -> tuple[SparseRows, RowStatistics]:
    """The rows of a CSR matrix of transition probabilities, and their statistics."""
    validate_outcome_count(matrix.nnz)
    state_count = matrix.shape[1]
    columns = matrix.indices[: matrix.nnz]
    if columns.dtype != np.int32:
        # Unlike a plain cast, clipping leaves an invalid index invalid, for validation to report.
        narrowed = np.empty(len(columns), np.int32)
        columns = np.clip(columns, -1, state_count, out=narrowed, casting="unsafe")
    probabilities = to_float_array("P", matrix.data[: matrix.nnz])
    rows = SparseRows(
        row_start=matrix.indptr.astype(np.uint32),
        next_state=np.require(columns, requirements=["C", "W"]).view(np.uint32),
        probability=np.require(probabilities, requirements=["C", "W"]),
    )
    return compute_row_statistics(rows, state_count, copy)


def _validate_compressed(matrix: Any, check_indices: bool) -> None:
    """Raise ValueError if the index arrays of a CSR, CSC or BSR matrix are inconsistent."""
    offsets = matrix.indptr
    indices = matrix.indices
    shape = matrix.shape
    if matrix.format == "bsr":
        shape = np.floor_divide(shape, matrix.blocksize)
    major_length, minor_length = shape[::-1] if matrix.format == "csc" else shape
    are_offsets_valid = (
        len(offsets) == major_length + 1
        and offsets[0] == 0
        and offsets[-1] <= min(len(indices), len(matrix.data))
        and not (offsets[1:] < offsets[:-1]).any()
    )
    if not are_offsets_valid:
        raise ValueError("its indptr does not match its entries")
    if check_indices and not ((indices >= 0) & (indices < minor_length))[: offsets[-1]].all():
        raise ValueError("an index is out of range")
