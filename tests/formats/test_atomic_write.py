"""A file is written atomically."""

import pytest

import tabrl


def test_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "m.tabrl"
    path.write_text("old content")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        tabrl.save(tabrl.load("forest"), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old content"]
