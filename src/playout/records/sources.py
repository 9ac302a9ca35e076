"""The files behind a `list_file`: a list of paths, a folder, an archive, or one SGF file."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO

from playout.common.errors import PlayoutError
from playout.common.files import path_from_text, read_limited

SGF = ".sgf"
MAX_FILE_BYTES = 64 * 2**20
MAX_LIST_BYTES = 2**30
MAX_PATH = 4096
_ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError)


def sgf_files(source: Path) -> Iterator[tuple[str, bytes | str]]:
    """Yield each file's name with its bytes, or with the reason that they cannot be had."""
    if not source.exists():
        raise PlayoutError(f"There is no list, folder or archive of records at {source}.")
    try:
        if source.is_dir():
            for path in sorted(filter(Path.is_file, source.rglob("*"))):
                if has_suffix(name := path.relative_to(source).as_posix(), SGF):
                    yield name, read_file(path)
        elif has_suffix(source, SGF):
            yield source.name, read_file(source)
        elif source.suffix.lower() == ".zip":
            with zipfile.ZipFile(source) as archive:
                for entry in archive.infolist():  # By entry, since a name can come twice.
                    if not entry.is_dir() and has_suffix(entry.filename, SGF):
                        yield entry.filename, _content(archive.open(entry))
        elif source.name.lower().endswith((".tar", ".gz", ".tgz", ".bz2", ".xz")):
            with tarfile.open(source) as tar:
                for member in tar:
                    if member.isfile() and has_suffix(member.name, SGF):
                        yield member.name, _content(tar.extractfile(member))  # type: ignore[arg-type]
        else:
            for name in _listed(source):
                yield name, read_file(source.parent / path_from_text(name))
    except (*_ARCHIVE_ERRORS, OSError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise PlayoutError(f"{source} is cut off or cannot be read: {cause}.") from error


def read_file(path: Path) -> bytes | str:
    try:
        return _content(path.open("rb"))
    except (OSError, ValueError) as error:
        return f"it cannot be read ({getattr(error, 'strerror', error)})"


def _content(file: IO[bytes]) -> bytes | str:
    with file:
        content = file.read(MAX_FILE_BYTES + 1)
    is_too_large = len(content) > MAX_FILE_BYTES
    return f"it is larger than {MAX_FILE_BYTES >> 20} MiB" if is_too_large else content


def has_suffix(name: str | PurePath, *suffixes: str) -> bool:
    """In either letter case, and leaving out the twins that macOS writes beside files."""
    path = PurePath(name)
    return path.suffix.lower() in suffixes and not path.name.startswith("._")


def _listed(source: Path) -> list[str]:
    try:
        lines = read_limited(source, MAX_LIST_BYTES).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise PlayoutError(
            f"{source} is neither a list of paths in UTF-8, nor named as an archive or SGF file."
        ) from error
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_PATH:
            raise PlayoutError(
                f"{source} is not a list of paths: line {number} has over {MAX_PATH:,} characters."
            )
    return [line.strip().replace("\\", "/") for line in lines if line.strip()]
