"""The Bellman operator of a model whose transitions are stored as CSR arrays, and its kernels."""
