import os
from pathlib import Path

import pytest

from fontforge_pipeline import CalliFontError
from fontforge_pipeline.core.files import read_bytes, require_writable, write_files


def raise_permission_error(*arguments, **options):
    raise PermissionError(13, "Permission denied")


def test_read_error_keeps_its_cause():
    with pytest.raises(CalliFontError, match="Cannot read absent") as error:
        read_bytes(Path("absent"), 10)
    assert isinstance(error.value.__cause__, FileNotFoundError)


def test_require_writable_creates_the_directory_and_leaves_no_file():
    require_writable([Path("new/a.ttf")])
    assert list(Path("new").iterdir()) == []


def test_require_writable_rejects_a_file_that_cannot_be_renamed(monkeypatch):
    """Windows denies renaming a file that another program has open."""
    Path("a.ttf").write_bytes(b"font")
    monkeypatch.setattr(os, "rename", raise_permission_error)
    with pytest.raises(CalliFontError, match=r"a\.ttf: Permission denied"):
        require_writable([Path("a.ttf")])


def test_require_writable_tries_a_denied_directory_once(monkeypatch):
    """On Windows, `tempfile` retries after PermissionError if os.access allows writing."""
    attempts = []

    def deny_open(path, *arguments, **options):
        attempts.append(path)
        assert len(attempts) == 1
        raise_permission_error()

    monkeypatch.setattr("tempfile._os", type("WindowsOs", (), vars(os) | {"name": "nt"}))
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", deny_open)
        patch.setattr("tempfile._os.open", deny_open)
        with pytest.raises(CalliFontError, match="Permission denied"):
            require_writable([Path("a.ttf")])


def test_write_files_deletes_nothing_if_a_write_fails(monkeypatch):
    Path("old").write_bytes(b"old")
    contents = {Path("old"): None, Path("new"): b"new"}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_permission_error)
        with pytest.raises(CalliFontError):
            write_files(contents)
    assert list(Path().iterdir()) == [Path("old")]
    write_files(contents)
    assert list(Path().iterdir()) == [Path("new")]
