"""Corrupt sparse matrices raise errors before any index reaches compiled code."""

import numpy as np
import pytest
import scipy.sparse as sparse

from tabrl import MDP, InputError
from tests.model.helpers import FOREST_REWARDS, FOREST_SAS


@pytest.mark.parametrize("column", [-1, 3, 2**32])
def test_csr_column_out_of_range_raises(column):
    invalid = sparse.csr_array(FOREST_SAS.reshape(6, 3))
    invalid.indices = invalid.indices.astype(np.int64)
    invalid.indices[2] = column
    with pytest.raises(InputError, match="State 0, action 1: a next state is outside"):
        MDP.from_arrays(invalid, FOREST_REWARDS)


@pytest.mark.parametrize("form", ["csc", "coo", "bsr"])
def test_index_out_of_range_raises_in_other_formats(form):
    matrix = sparse.csr_array(np.eye(4)).asformat(form)
    (matrix.col if form == "coo" else matrix.indices)[0] = 10**8
    with pytest.raises(InputError, match="corrupt"):
        MDP.from_arrays(matrix, np.zeros(4))
