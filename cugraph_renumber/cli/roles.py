"""Which columns of a file hold IDs, which decides how its text is read."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from cugraph_renumber.core.errors import RenumberError
from cugraph_renumber.inputs.columns import (
    EDGE_ROLES,
    Spellings,
    dst_spellings,
    matching,
    normalize_name,
)
from cugraph_renumber.inputs.seed_frames import LINK_ROLES

_RIDING = ("label", "time")  # roles whose columns are typed like those without a role
_OF_PAIRS = ("src", "dst", "src_type", "dst_type", "edge_type")  # which node seeds do not have


@dataclass(frozen=True)
class RoleFinder:
    """Gives the columns of the edges, or those of the seeds, their roles."""

    chosen: dict[str, str]  # the role of each column that the user named
    usual: Spellings  # the names by which other columns get a role
    names_flag: str  # which names the columns of a file without a header
    advice: str  # on naming the columns
    renamed: Mapping[str, str] = field(default_factory=dict)  # the new name of each column

    @classmethod
    def of_edges(cls, columns: Mapping[str, Any]) -> RoleFinder:
        """`columns` has the name or names that the user gave for each role."""
        chosen: dict[str, str] = {}
        for role, named in columns.items():
            if isinstance(named, list):  # each part of a batch key is a role of its own
                chosen |= {name: f"{role}:{place}" for place, name in enumerate(named)}
            elif named is not None:
                chosen[named] = role
        usual = {role: names for role, names in EDGE_ROLES.items() if role not in columns}
        advice = (
            "If that is the header, pick them with --column src=NAME --column dst=NAME. If there "
            "is no header, name the columns in order, as in --names src,dst."
        )
        return cls(chosen, usual, "--names", advice)

    def for_seeds(self, columns: Mapping[str, str]) -> RoleFinder:
        """The seeds may use the edges' names, the usual ones, or `columns` of their own."""
        renamed = {name: role for role, name in columns.items()}
        advice = (
            "If that is the header, pick them with --seed-column vertex=NAME. If there is no "
            "header, name the columns in order, as in --seed-names batch_id,vertex."
        )
        return RoleFinder(self.chosen | renamed, LINK_ROLES, "--seed-names", advice, renamed)

    def role_of(self, name: str, names: Collection[str]) -> str | None:
        """Return the role of one of a file's columns, or None if it only rides along."""
        role = self._by_name(name, names)
        if role in self.renamed.values() and not any(matching([name], n) for n in self.renamed):
            return None
        if role in _OF_PAIRS and any(self._by_name(other, names) == "vertex" for other in names):
            return None
        return None if role in _RIDING else role

    def id_places(self, header: Sequence[str]) -> list[int]:
        """Return the places of the vertex IDs if this row names them, and else nothing."""
        places = {self._by_name(name, header): place for place, name in enumerate(header)}
        if "src" in places and "dst" in places:
            return [places["src"], places["dst"]]
        return [places["vertex"]] if "vertex" in places else []

    def rename(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give the named columns their roles' names, and set aside others that have such a name."""
        if not self.renamed:
            return frame
        names, taken = list(frame.columns), set(self.renamed.values())
        new = {n: f"other_{n}" for n in names if taken & {n, self._by_name(str(n), names)}}
        for wanted, role in self.renamed.items():
            if len(found := matching(names, wanted)) != 1:
                raise RenumberError(f"The {role} column {wanted!r} is not among {names}.")
            new[found[0]] = role
        return frame.rename(columns=new)

    def _by_name(self, name: str, names: Collection[str]) -> str | None:
        for wanted, role in self.chosen.items():
            if matching([name], wanted):
                return role
        simple = normalize_name(name)
        if "dst" in self.usual and simple in dst_spellings(names):
            return "dst"
        return next((role for role, known in self.usual.items() if simple in known), None)
