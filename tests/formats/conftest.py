"""Fixtures that write a file and load it."""

import pytest

import tabrl


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="table"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load_content(write_file):
    """Return a function that writes text or bytes to model.SUFFIX and loads that file."""

    def load(content, suffix=".csv", **options):
        return tabrl.load(write_file(content, f"model{suffix}"), **options)

    return load
