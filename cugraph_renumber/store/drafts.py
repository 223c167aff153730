"""The commit protocol: whatever fails, and whoever else writes, one whole result remains.

A draft's files are written in its staging directory, `_writing-<write ID>`, and moved in under
names that carry that ID. The manifest is then replaced in one step. Until that step the earlier
result is whole.

A file is only ever deleted if its write ID has a staging directory, which shows that a writer
left it there, and the manifest does not have that ID. So a commit gives the result that it replaces
a staging directory too.
"""

from __future__ import annotations

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import filelock
import numpy as np

from cugraph_renumber.core.errors import Option, RenumberError, warn
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import (
    FILE_NAME,
    MANIFEST,
    STAGING_NAME,
    TABLES,
    File,
    Manifest,
)

MOVES_AT_ONCE = 16  # on an object store a move is a request
LOCK = "_writing.lock"
_MARK = "mark.tmp"  # keeps a staging directory in being where there are only files
_OVERWRITE = Option("overwrite", True)
_WRITE_ID = re.compile(rb'"write_id":\s*"([0-9a-f]{16})"')


@dataclass(frozen=True)
class Draft:
    """A write that has begun. It is plain data, so workers can be sent it."""

    folder: Folder
    write_id: str
    overwrite: bool

    def final_path(self, table: str, number: int) -> str:
        return f"{table}/part-{number:05}-{self.write_id}.parquet"

    def fresh_path(self, label: str) -> str:
        """Return a name in staging that no other attempt at the same task uses."""
        return f"{_staging(self.write_id)}/{label}-{secrets.token_hex(8)}.tmp"


@contextmanager
def open_draft(
    path: Any, *, overwrite: bool = False, storage_options: Mapping[str, Any] | None = None
) -> Iterator[Draft]:
    """Begin a write. On leaving, whatever of it was not committed is removed."""
    if not isinstance(overwrite, bool | np.bool_):
        raise RenumberError(Option("overwrite", overwrite), " is not valid; use True or False.")
    folder = Folder.at(path, storage_options)
    draft = Draft(folder, secrets.token_hex(8), bool(overwrite))
    if folder.is_file():
        raise RenumberError(f"{folder.url} is a file. A stored result needs a directory.")
    with _lock(folder) as alone:
        _check_destination(folder, draft.overwrite)
        if alone:  # so the other drafts' writers are dead
            _clear(folder, _staged_ids(folder))
        try:
            _mark(folder, draft.write_id)
            yield draft
        finally:
            with suppress(OSError, RenumberError):  # the first error says more
                _clear(folder, [draft.write_id])


def _check_destination(folder: Folder, overwrite: bool) -> None:
    """Raise unless a result may be written here."""
    names = folder.list()
    if MANIFEST in names and not overwrite:
        raise RenumberError(
            f"{folder.url} already holds a result. Pass ", _OVERWRITE, " to replace it."
        )
    others = [name for name in names if name[0] not in "._" and name not in (MANIFEST, *TABLES)]
    for table in names.keys() & TABLES:
        inside = [name for name in folder.list(table) if name[0] not in "._"]
        if folder.is_file(table) or not all(map(FILE_NAME.fullmatch, inside)):
            raise RenumberError(
                f"{table!r} in {folder.url} is not part of a stored result, or holds other "
                "files, and the result needs that name. Move it, or pick another directory."
            )
    if not overwrite and (others := others or _strays(folder)):
        raise RenumberError(
            f"{folder.url} is not empty: it has {others[0]!r}. Pick another directory, or pass ",
            _OVERWRITE,
            " to write beside what is there.",
        )


def publish(draft: Draft, manifest: Manifest, moves: Sequence[tuple[File, str]]) -> None:
    """Move staged files to their final paths, and make `manifest` the directory's."""
    folder, staged = draft.folder, draft.fresh_path("manifest")
    _check_destination(folder, draft.overwrite)
    with folder.create(staged) as file:  # before any move: see `_clear`
        file.write(manifest.to_json().encode())
    _move_in(draft, moves)
    replaced = []
    if folder.is_file(MANIFEST):
        if not draft.overwrite:  # a rival has finished during the moves, and this raises
            _check_destination(folder, overwrite=False)
        # A power cut must not take the new result once the old one is gone.
        for name in [staged, *(file.path for file in manifest.files())]:
            folder.sync(name)
        if known := committed_id(folder):
            replaced = [known]
        elif len(found := _files_by_id(folder).keys() - _staged_ids(folder)) == 1:
            replaced = list(found)  # a ruined manifest names no files, but no others can be its own
    for write_id in replaced:
        _mark(folder, write_id)
    folder.move(staged, MANIFEST)
    _clear(folder, replaced)
    if strays := _strays(folder, but=committed_id(folder)):
        warn(
            f"{folder.url} also has {strays[0]!r}, which is no part of the result. It was left "
            "alone; move it away before reading that table with a glob."
        )


def committed_id(folder: Folder) -> str | None:
    """Return the manifest's write ID, even if it is damaged elsewhere or of a newer version."""
    try:
        found = _WRITE_ID.search(folder.read(MANIFEST))
    except FileNotFoundError:
        return None
    return found[1].decode() if found else None


@contextmanager
def _lock(folder: Folder) -> Iterator[bool]:
    """Keep other writers out where the file system has locks, and say whether it has."""
    if not folder.is_local:
        yield False
        return
    system, root = folder.locate()
    with ExitStack() as leaving:
        if not system.exists(root):
            folder.make("")
            leaving.callback(folder.remove_if_empty, "")
        try:
            leaving.enter_context(filelock.FileLock(folder.locate(LOCK)[1], timeout=0))
            held = True
        except filelock.Timeout:
            raise RenumberError(
                f"Another job is writing to {folder.url}. Wait for it, or pick another directory."
            ) from None
        except (OSError, NotImplementedError):  # some network mounts have no locks
            held = False
        try:
            yield held
        finally:
            with suppress(OSError):  # Windows removes it on release
                folder.remove(LOCK)


def _staging(write_id: str) -> str:
    return f"_writing-{write_id}"


def _mark(folder: Folder, write_id: str) -> None:
    try:
        with folder.create(f"{_staging(write_id)}/{_MARK}"):
            pass
    except FileNotFoundError as error:
        raise RenumberError(
            f"Cannot write to {folder.url}: {error}. Check the name; a bucket is never created."
        ) from error


def _staged_ids(folder: Folder) -> set[str]:
    return {match["write_id"] for match in map(STAGING_NAME.fullmatch, folder.list()) if match}


def _files_by_id(folder: Folder) -> dict[str, list[str]]:
    """Return the tables' files that are named as ours are, by write ID."""
    files = defaultdict(list)
    for table in sorted(folder.list().keys() & TABLES):
        for match in filter(None, map(FILE_NAME.fullmatch, folder.list(table))):
            files[match["write_id"]].append(f"{table}/{match[0]}")
    return files


def _strays(folder: Folder, but: str | None = None) -> list[str]:
    """Return files that look like ours but that no writer left, such as a user's copies."""
    files, staged = _files_by_id(folder), _staged_ids(folder)
    return [path for key, paths in files.items() if key not in {*staged, but} for path in paths]


def _move_in(draft: Draft, moves: Sequence[tuple[File, str]]) -> None:
    folder, tables = draft.folder, {target.partition("/")[0] for _, target in moves}
    listed = (_staging(draft.write_id), *tables)
    sizes = {f"{d}/{name}": size for d in listed for name, size in folder.list(d).items()}
    for file, target in moves:
        if sizes.get(file.path, sizes.get(target)) != file.bytes:
            raise RenumberError(
                f"{file.path} was written to {folder.url}, but is missing or cut short there. "
                "All workers must share that directory, and only one job may write to it."
            )
    for table in tables:
        folder.make(table)
    pending = [(file.path, target) for file, target in moves if file.path in sizes]
    with ThreadPoolExecutor(MOVES_AT_ONCE) as pool:
        list(pool.map(lambda move: folder.move(*move), pending))


def _clear(folder: Folder, write_ids: Collection[str]) -> None:
    """Remove these drafts, but keep the files of the one that is committed.

    The order makes this safe even if a lock failed to exclude their writer, as on a mounted bucket.
    A draft with a file in the first listing has staged its manifest. Once staging is emptied, that
    manifest is either in place, and is read here, or never will be.
    """
    if not write_ids:
        return
    files = _files_by_id(folder)
    for staging in map(_staging, write_ids):
        for name in folder.list(staging):
            if name.endswith(".tmp") and name != _MARK:
                folder.remove(f"{staging}/{name}")
    kept = committed_id(folder)
    unwanted = [path for key in write_ids if key != kept for path in files.get(key, ())]
    for path in unwanted:
        folder.remove(path)
    for table in {path.partition("/")[0] for path in unwanted}:
        folder.remove_if_empty(table)
    for staging in map(_staging, write_ids):
        folder.remove(f"{staging}/{_MARK}")
        folder.remove_if_empty(staging)
