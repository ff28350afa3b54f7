"""Uploads as files on disk, which is what the intake reads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streamlit.runtime.uploaded_file_manager import UploadedFile

_LONGEST_NAME = 60  # characters, so that any script fits a file system's 255 bytes


def file_name(upload: UploadedFile) -> str:
    """The upload's own name, as far as every file system takes it."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", upload.name)[-_LONGEST_NAME:].strip(". ")
    return name or "upload"


@contextmanager
def saved(uploads: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """Each upload keeps its name, which messages quote, in a temporary folder of its own."""
    with TemporaryDirectory() as scratch:
        paths = []
        for index, upload in enumerate(uploads):
            path = Path(scratch, str(index), file_name(upload))
            path.parent.mkdir()
            path.write_bytes(upload.getbuffer())
            paths.append(path)
        yield paths
