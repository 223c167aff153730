"""The commit protocol: whatever fails, and whoever else writes, one whole result or graph remains.

A draft's files are written in its staging directory, `_writing-<write ID>`, and moved in under
names that carry that ID. The manifest is then replaced in one step. Until that step the earlier
contents are whole.

A file is only ever deleted if its write ID has a staging directory, which shows that a writer
left it there, and the manifest does not have that ID. So a commit gives the contents that it
replaces a staging directory too.
"""

from __future__ import annotations

import json
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import filelock
import numpy as np

from cugraph_renumber.core.errors import Option, RenumberError, warn
from cugraph_renumber.store.committed import RESULT, STAGING_NAME, Kind, checksum
from cugraph_renumber.store.folder import Folder

MOVES_AT_ONCE = 16  # on an object store a move is a request
LOCK = "_writing.lock"
_MARK = "mark.tmp"  # an object store has no empty directories, so each staging one holds this file
_OVERWRITE = Option("overwrite", True)
_WRITE_ID = re.compile(rb'"write_id":\s*"([0-9a-f]{16})"')


@dataclass(frozen=True)
class StagedFile:
    staged: str  # where it is until the commit
    path: str  # where it is afterwards, for the manifest to list
    bytes: int


@dataclass(frozen=True)
class Draft:
    """A write that has begun. It is plain data, so workers can be sent it."""

    folder: Folder
    kind: Kind
    write_id: str
    overwrite: bool
    # Once it is published: the write ID that the manifest had before, or None if it had none.
    superseded: set[str | None] = field(default_factory=set, compare=False)

    def final_path(self, name: str) -> str:
        """Return `<directory>/<stem>.<suffix>` with the write ID put in."""
        stem, _, suffix = name.rpartition(".")
        path = f"{stem}-{self.write_id}.{suffix}"
        assert self.kind.owns(path), f"{path} would never be cleared away"
        return path

    def fresh_path(self, label: str) -> str:
        """Return a name in staging that no other attempt at the same task uses."""
        return f"{_staging(self.write_id)}/{label}-{secrets.token_hex(8)}.tmp"

    def stage(self, name: str, write: Callable[[BinaryIO], object]) -> StagedFile:
        """Have `write` fill a file, and leave it open. Attempts at one name never collide."""
        staged, path = self.fresh_path("file"), self.final_path(name)
        with self.folder.create(staged) as file:
            write(file)
            return StagedFile(staged, path, file.tell())


@contextmanager
def open_draft(
    path: Any,
    kind: Kind = RESULT,
    *,
    overwrite: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Iterator[Draft]:
    """Begin a write. On leaving, whatever of it was not published is removed."""
    if not isinstance(overwrite, bool | np.bool_):
        raise RenumberError(Option("overwrite", overwrite), " is not valid; use True or False.")
    folder = Folder.at(path, storage_options, writing=True)
    draft = Draft(folder, kind, secrets.token_hex(8), bool(overwrite))
    if folder.is_file():
        raise RenumberError(f"{folder.url} is a file. A stored {kind.noun} needs a directory.")
    with _lock(folder) as alone:
        _check_destination(draft)
        if alone:  # so the other drafts' writers are dead
            _clear(draft, _staged_ids(folder))
        try:
            _mark(folder, draft.write_id)
            yield draft
        finally:
            with suppress(OSError, RenumberError):  # the first error says more
                _clear(draft, [draft.write_id])


def publish(draft: Draft, body: Mapping[str, Any], files: Sequence[StagedFile]) -> None:
    """Move the staged files in, and make `body` the folder's manifest.

    The manifest also gets the keys `format`, `version`, `write_id` and `checksum`.
    """
    folder, kind, staged = draft.folder, draft.kind, draft.fresh_path("manifest")
    head = {"format": kind.format, "version": kind.version, "write_id": draft.write_id}
    body = json.loads(json.dumps({**head, **body}))  # the checksum is of what a reader will see
    _check_destination(draft)
    with folder.create(staged) as file:  # before any move: see `_clear`
        file.write(json.dumps({**body, "checksum": checksum(body)}, indent=1).encode() + b"\n")
    _move_in(draft, files)
    replaced, known = [], None
    if folder.is_file(kind.manifest):
        if not draft.overwrite:  # a rival has finished during the moves, and this raises
            _check_destination(draft)
        # A power cut must not take the new files once the old ones are gone.
        for name in [staged, *(file.path for file in files)]:
            folder.sync(name)
        if known := committed_id(draft):
            replaced = [known]
        elif len(found := _files_by_id(draft).keys() - _staged_ids(folder)) == 1:
            replaced = list(found)  # a ruined manifest names no files, but no others can be its own
    for write_id in replaced:
        _mark(folder, write_id)
    folder.move(staged, kind.manifest)
    draft.superseded.add(known)
    _clear(draft, replaced)
    if strays := _strays(draft, but=committed_id(draft)):
        warn(
            f"{folder.url} also has {strays[0]!r}, which is no part of the {kind.noun}. It was "
            "left alone; move it away before reading that directory with a glob."
        )


def committed_id(draft: Draft) -> str | None:
    """Return the manifest's write ID, even if it is damaged elsewhere or of a newer version.

    A manifest that this draft has replaced never comes back. To see it is to look through a cache,
    such as a mount's, and to believe it would delete the new files.
    """
    write_id = None
    with suppress(FileNotFoundError):
        if found := _WRITE_ID.search(draft.folder.read(draft.kind.manifest)):
            write_id = found[1].decode()
    return draft.write_id if write_id in draft.superseded else write_id


def _check_destination(draft: Draft) -> None:
    """Raise unless the draft may be published in its folder."""
    folder, kind = draft.folder, draft.kind
    names = folder.list()
    if kind.manifest in names and not draft.overwrite:
        raise RenumberError(
            f"{folder.url} already holds a {kind.noun}. Pass ", _OVERWRITE, " to replace it."
        )
    ours = (kind.manifest, *kind.directories)
    others = [name for name in names if name[0] not in "._" and name not in ours]
    for directory in names.keys() & kind.directories:
        inside = [name for name in folder.list(directory) if name[0] not in "._"]
        if folder.is_file(directory) or not all(map(kind.write_id_of, inside)):
            raise RenumberError(
                f"{directory!r} in {folder.url} is not part of a stored {kind.noun}, or holds "
                f"other files, and the {kind.noun} needs that name. Move it, or pick another "
                "directory."
            )
    if not draft.overwrite and (others := others or _strays(draft)):
        raise RenumberError(
            f"{folder.url} is not empty: it has {others[0]!r}. Pick another directory, or pass ",
            _OVERWRITE,
            " to write beside what is there.",
        )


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
            # A soft lock is only a file, which would outlive a killed job and bar all later ones.
            path = folder.locate(LOCK)[1]
            leaving.enter_context(filelock.FileLock(path, timeout=0, fallback_to_soft=False))
            held = True
        except filelock.Timeout:
            raise RenumberError(
                f"Another job is writing to {folder.url}, and holds {LOCK} there. Wait for it, or "
                "pick another directory."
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


def _files_by_id(draft: Draft) -> dict[str, list[str]]:
    """Return the files that are named as a writer names them, by write ID."""
    files = defaultdict(list)
    for directory in sorted(draft.folder.list().keys() & draft.kind.directories):
        for name in draft.folder.list(directory):
            if write_id := draft.kind.write_id_of(name):
                files[write_id].append(f"{directory}/{name}")
    return files


def _strays(draft: Draft, but: str | None = None) -> list[str]:
    """Return files that look like ours but that no writer left, such as a user's copies."""
    files, staged = _files_by_id(draft), _staged_ids(draft.folder)
    return [path for key, paths in files.items() if key not in {*staged, but} for path in paths]


def _move_in(draft: Draft, files: Sequence[StagedFile]) -> None:
    folder, directories = draft.folder, {file.path.partition("/")[0] for file in files}
    sizes = folder.sizes_in([_staging(draft.write_id), *directories])
    for file in files:
        if sizes.get(file.staged, sizes.get(file.path)) != file.bytes:
            raise RenumberError(
                f"{file.staged} was written to {folder.url}, but is missing or cut short there. "
                "All workers must share that directory, and only one job may write to it."
            )
    for directory in directories:
        folder.make(directory)
    pending = [file for file in files if file.staged in sizes]  # a retry has moved the others
    with ThreadPoolExecutor(MOVES_AT_ONCE) as pool:
        list(pool.map(lambda file: folder.move(file.staged, file.path), pending))


def _clear(draft: Draft, write_ids: Collection[str]) -> None:
    """Remove these drafts, but keep the files of the one that is committed.

    The order makes this safe even if a lock failed to exclude their writer, as on a mounted bucket.
    A draft with a file in the first listing has staged its manifest. Once staging is emptied, that
    manifest is either in place, and is read here, or never will be.
    """
    if not write_ids:
        return
    folder, files = draft.folder, _files_by_id(draft)
    for staging in map(_staging, write_ids):
        for name in folder.list(staging):
            if name.endswith(".tmp") and name != _MARK:
                folder.remove(f"{staging}/{name}")
    kept = committed_id(draft)
    unwanted = [path for key in write_ids if key != kept for path in files.get(key, ())]
    for path in unwanted:
        folder.remove(path)
    for directory in {path.partition("/")[0] for path in unwanted}:
        folder.remove_if_empty(directory)
    for staging in map(_staging, write_ids):
        folder.remove(f"{staging}/{_MARK}")
        folder.remove_if_empty(staging)
