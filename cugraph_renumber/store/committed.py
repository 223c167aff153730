"""A folder that `drafts` has committed, whatever it holds: its manifest and the files it lists."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.store.folder import Folder

STAGING_NAME = re.compile(r"_writing-(?P<write_id>[0-9a-f]{16})")


@dataclass(frozen=True)
class Kind:
    """What a folder holds. Its files are named `<directory>/<stem>-<write ID>.<suffix>`."""

    noun: str  # what messages call it
    format: str  # the manifest's "format"
    version: int  # the one that is written, and the newest that is read
    manifest: str  # the manifest's file name
    directories: tuple[str, ...]
    stem: str  # a regular expression
    suffix: str  # a regular expression

    def write_id_of(self, name: str) -> str | None:
        """Return the write ID in a file's name, or None if no writer gives such names."""
        match = re.fullmatch(rf"(?:{self.stem})-(?P<id>[0-9a-f]{{16}})\.(?:{self.suffix})", name)
        return match["id"] if match else None

    def owns(self, path: str) -> bool:
        """Say whether a manifest may list this path."""
        directory, _, name = path.partition("/")
        return directory in self.directories and "/" not in name and bool(self.write_id_of(name))

    def damaged(self, folder: Folder, name: str, fault: object) -> RenumberError:
        return RenumberError(
            f"{name} in {folder.url} is damaged: {fault}. Restore it, or write the {self.noun} "
            "again."
        )

    def missing(self, folder: Folder, name: str) -> RenumberError:
        return RenumberError(
            f"{name} is missing from {folder.url}. If the {self.noun} was overwritten since it was "
            f"opened, open it again; otherwise restore the file, or write the {self.noun} again."
        )


RESULT = Kind(
    noun="result",
    format="cugraph-renumber",
    version=2,
    manifest="renumber_manifest.json",
    directories=("batches", "edges", "renumber_map", "seeds", "rows", "categories"),
    stem=r"part-\d{5,}",
    suffix="parquet",
)


def checksum(body: Mapping[str, Any]) -> str:
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def read_body(folder: Folder, kind: Kind) -> dict[str, Any]:
    """Return the manifest as JSON, once its format, version and checksum are found right."""
    try:
        text = folder.read(kind.manifest)
    except (FileNotFoundError, NotADirectoryError):
        raise RenumberError(_why_absent(folder, kind)) from None
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = f"it is truncated or not JSON ({error})"
        raise kind.damaged(folder, kind.manifest, fault) from error
    if not isinstance(body, dict) or body.get("format") != kind.format:
        raise kind.damaged(folder, kind.manifest, f"its format is not {kind.format!r}")
    if type(version := body.get("version")) is int and version > kind.version:
        raise RenumberError(
            f"{folder.url} has format version {version}, which is newer than the version "
            f"{kind.version} that this release reads. Upgrade cugraph-renumber."
        )
    if body.pop("checksum", None) != checksum(body):
        raise kind.damaged(folder, kind.manifest, "it does not match its checksum")
    return body


def check_sizes(folder: Folder, kind: Kind, sizes: Mapping[str, int]) -> None:
    """Raise unless each path is a file of its size. Costs one listing a directory."""
    if foreign := [path for path in sizes if not kind.owns(path)]:
        raise kind.damaged(folder, kind.manifest, f"{foreign[0]!r} is no file of a {kind.noun}")
    found = folder.sizes_in({path.partition("/")[0] for path in sizes})
    for path, size in sizes.items():
        if path not in found:
            raise kind.missing(folder, path)
        if found[path] != size:
            change = "truncated" if found[path] < size else "changed"
            raise kind.damaged(folder, path, f"it was {change}, {size:,} bytes to {found[path]:,}")


def _why_absent(folder: Folder, kind: Kind) -> str:
    url, stored = folder.url, f"stored {kind.noun}"
    if folder.is_file():
        return f"{url} is a file, but a {stored} is a directory with a {kind.manifest}."
    names = folder.list()
    if any(STAGING_NAME.fullmatch(name) for name in names):
        return f"{url} is incomplete: its write is still running, or never finished."
    if not names:
        return f"There is no {stored} at {url}: it is empty or does not exist."
    return f"{url} is not a {stored}: {kind.manifest} is missing."
