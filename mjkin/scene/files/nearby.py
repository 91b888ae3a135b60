"""The last resort for a missing mesh or texture: a file nearby whose path ends the same way."""

import filecmp
import itertools
import os
import tempfile
import unicodedata
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

_LEVELS = 3  # the model's folder and the two above it
_MAX_FOLDERS = 5000  # below each starting point
_MODEL_SUFFIXES = (".urdf", ".xacro", ".xml", ".mjcf")
_ASSET_FOLDERS = ("mesh", "asset", "visual", "collision", "texture", "material")


def folded(name: str) -> str:
    """A file name in the form in which case and the encoding of accents make no difference."""
    return unicodedata.normalize("NFC", name).casefold()


@dataclass(frozen=True)
class _Candidate:
    path: Path
    distance: int  # how many folders above the model's it was found
    owner_names: frozenset[str]  # of the other robot or package that it belongs to, if any


class NearbyFiles:
    """The files around a model. The folders are read when the first file is asked for.

    Robots share file names such as `base.stl`. So a file that belongs to another robot or to a
    declared package counts only if the reference mentions that folder or package.
    """

    def __init__(
        self, model: Path, given: Sequence[Path], package_name: Callable[[Path], str | None]
    ) -> None:
        self._model, self._given, self._package_name = model, given, package_name
        self._by_name: dict[str, list[_Candidate]] | None = None

    def best_matches(self, parts: Sequence[str], *, in_package: bool) -> list[Path]:
        """The nearest of the files that share the longest end with `parts`; copies count once.

        With `in_package`, the first part is the name of a package.
        """
        wanted = [folded(part) for part in parts if part not in ("", ".", "..")]
        ranked: dict[Path, tuple[int, int]] = {}
        for candidate in self._index().get(wanted[-1], ()) if wanted else ():
            length = _common_end(wanted, [folded(part) for part in candidate.path.parts])
            if candidate.owner_names and candidate.owner_names.isdisjoint(wanted):
                continue
            # The same path in a package of another name is that package's own file.
            if in_package and length < len(wanted) and self._in_other_package(candidate, wanted):
                continue
            ranked.setdefault(candidate.path, (length, -candidate.distance))
        distinct: list[Path] = []
        for path in sorted(path for path in ranked if ranked[path] == max(ranked.values())):
            if not any(filecmp.cmp(path, other, shallow=False) for other in distinct):
                distinct.append(path)
        return distinct

    def _in_other_package(self, candidate: _Candidate, wanted: Sequence[str]) -> bool:
        if candidate.distance < 0 or len(wanted) > len(candidate.path.parents) + 1:
            return False
        folder = candidate.path.parents[max(len(wanted) - 2, 0)]
        is_whole = [folded(part) for part in candidate.path.relative_to(folder).parts] == wanted[1:]
        return is_whole and bool(self._package_name(folder))

    def _index(self) -> dict[str, list[_Candidate]]:
        if self._by_name is None:
            self._by_name = {}
            for folder in self._given:
                self._add(_files_below(folder), -1, frozenset())
            shared = (Path(tempfile.gettempdir()), Path(os.path.expanduser("~")))  # noqa: PTH111
            previous = None
            for distance, folder in enumerate(self._model.resolve().parents[:_LEVELS]):
                if folder in shared or folder == folder.parent:
                    break
                self._add_level(folder, previous, distance)
                previous = folder
        return self._by_name

    def _add_level(self, folder: Path, already_read: Path | None, distance: int) -> None:
        branches: dict[Path, list[Path]] = {}
        for file in _files_below(folder, skip=already_read):
            branches.setdefault(folder / file.parts[len(folder.parts)], []).append(file)
        for branch, files in branches.items():
            package = self._package_name(branch)
            has_models = distance > 0 and any(f.suffix.lower() in _MODEL_SUFFIXES for f in files)
            is_owned = package or (
                has_models and not folded(branch.name).startswith(_ASSET_FOLDERS)
            )
            names = {folded(branch.name), folded(package or branch.name)} if is_owned else set()
            self._add(files, distance, frozenset(names))

    def _add(self, files: Sequence[Path], distance: int, owner_names: frozenset[str]) -> None:
        assert self._by_name is not None
        for file in files:
            candidate = _Candidate(file, distance, owner_names)
            self._by_name.setdefault(folded(file.name), []).append(candidate)


def _common_end(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _files_below(top: Path, skip: Path | None = None) -> list[Path]:
    """Breadth first, so that the limit cuts off the deepest folders. Hidden ones are left out."""
    files, waiting = [], deque([top])
    for _ in range(_MAX_FOLDERS):
        if not waiting:
            break
        folder = waiting.popleft()
        _, subfolders, names = next(os.walk(folder), ("", [], []))
        files += [folder / name for name in names]
        waiting += [folder / s for s in sorted(subfolders) if s[0] != "." and folder / s != skip]
    return files
