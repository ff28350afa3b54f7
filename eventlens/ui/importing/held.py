"""Uploads kept in the home folder until they are used, so that a refresh does not lose them.

Each file has an id. A key, which is fit for a page's address, joins the ids of several.
"""

import re
import secrets
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from streamlit.runtime.uploaded_file_manager import UploadedFile

from eventlens.ui.session import home
from eventlens.ui.uploads import file_name
from eventlens_base.files import atomically, remove

HELD_FOR = timedelta(days=2)
_ID = re.compile("[0-9a-f]{12}")


def hold(uploads: Sequence[UploadedFile], key: str | None = None) -> str:
    """The key of these files, and of those of `key` that have other names."""
    for folder in _shelf().glob("*"):
        if time.time() - folder.stat().st_mtime > HELD_FOR.total_seconds():
            remove(folder)
    names = {file_name(upload) for upload in uploads}
    paths = [path for path in files(key) if path.name not in names]
    for upload in uploads:
        paths.append(_shelf() / secrets.token_hex(6) / file_name(upload))
        with atomically(paths[-1].parent) as scratch:
            scratch.mkdir(parents=True)
            (scratch / paths[-1].name).write_bytes(upload.getbuffer())
    return key_of(paths)


def files(key: str | None) -> list[Path]:
    """Those that are still there."""
    return [path for each in _ID.findall(key or "") for path in (_shelf() / each).glob("*")]


def key_of(paths: Sequence[Path]) -> str:
    return "-".join(path.parent.name for path in paths)


def release(paths: Sequence[Path]) -> None:
    for path in paths:
        remove(path.parent)


def _shelf() -> Path:
    return home().folder / "uploads"
