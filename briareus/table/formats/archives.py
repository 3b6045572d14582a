"""Gzip and zip, opened within the limits whatever sizes they claim."""

import gzip
import io
import shutil
import zipfile
from typing import IO

from briareus.errors import UnreadableFile
from briareus.table.limits import Limits

# A larger file is measured to its end before it is kept, so that a refusal takes little memory.
_KEPT_UNMEASURED = 2**28


def gunzipped(content: bytes, limits: Limits) -> bytes:
    kept, size = io.BytesIO(), 0
    with gzip.open(io.BytesIO(content)) as stream:
        while block := stream.read(2**20):
            limits.require_expansion(len(content), size := size + len(block))
            if size <= _KEPT_UNMEASURED:
                kept.write(block)
        if kept.tell() < size:
            stream.seek(kept.tell())
            shutil.copyfileobj(stream, kept)
    return kept.getvalue()


class Archive:
    """A zip archive. `zipfile` stops at a member's declared size, and then finds its checksum wrong."""

    def __init__(self, content: bytes, limits: Limits) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self._packed, self._unpacked, self._limits = len(content), 0, limits
        self._files = {
            file.filename.lower().replace("\\", "/"): file
            for file in self._zip.infolist()
            if not (file.is_dir() or file.filename.startswith("__MACOSX"))
        }

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._files

    def __len__(self) -> int:
        return len(self._files)

    def open(self, path: str) -> IO[bytes]:
        """Read it with a size: without one, `zipfile` inflates all that there is before it stops."""
        file = self._files[path.lower()]
        # It does so with bzip2 and LZMA even then.
        if file.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableFile("The zip archive has an unusual compression; pack it again with deflate, or gzip it.")
        self._unpacked += file.file_size
        self.require_room(self._unpacked)
        return self._zip.open(file)

    def only_file(self) -> bytes:
        ((path, file),) = self._files.items()
        with self.open(path) as member:
            return member.read(file.file_size)

    def require_room(self, size: int) -> None:
        self._limits.require_expansion(self._packed, size)
