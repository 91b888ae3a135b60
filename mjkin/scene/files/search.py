"""Finds the files and ROS packages that a model refers to, with no ROS installed."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from mjkin.errors import SceneError
from mjkin.paths import expanded
from mjkin.scene.files.nearby import NearbyFiles, folded
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.xml.documents import read_document
from mjkin.scene.specs import FilePath

# Stands in for the folder of a package that was not found. That is an error only if a file in it
# is needed.
MISSING_PACKAGE = "/missing-package/"

_PACKAGE_PATH = re.compile(
    rf"(?:(?:package|model)://|(?:file://)?{MISSING_PACKAGE})/*([^/]+)/+(.*)"
    r"|(?:file://)?\$\(find(?:-pkg-share)?\s+([^)\s]+)\s*\)/+(.*)"
)
_REMOTE_URL = re.compile(r"(?!file:)\w\w+://")
_NEARBY_LEVELS = 4
_WORKSPACE_DEPTH = 5
_MAX_FOLDERS_SEARCHED = 5000


class FileNotFound(SceneError):
    """A file that a model refers to is nowhere to be found."""


class FileSearch:
    """Resolves the references of one model file. Guesses are reported in `notes`."""

    def __init__(self, file: Path, package_dirs: Sequence[FilePath], notes: Notes) -> None:
        self._notes = notes
        self._given = _checked_folders(package_dirs)
        self._above = _unique([*file.parents, *file.resolve().parents])
        self._nearby = _unique(
            [*file.parents[:_NEARBY_LEVELS], *file.resolve().parents[:_NEARBY_LEVELS]]
        )
        self._ros_paths = _folders_in("ROS_PACKAGE_PATH")
        self._shares = [prefix / "share" for prefix in _folders_in("AMENT_PREFIX_PATH")]
        self._workspaces: dict[Path, dict[str, Path]] = {}
        self._names: dict[Path, str | None] = {}
        self._nearby_files = NearbyFiles(file, self._given, self._declared_name)

    def find_asset(self, reference: str, folders: Sequence[Path]) -> Path:
        """As `find`; failing that, the one file near the model whose path ends most like it."""
        try:
            return self.find(reference, folders)
        except FileNotFound:
            written = unquote(reference.strip().replace("\\", "/"))
            match = _PACKAGE_PATH.fullmatch(written)
            if not match and _REMOTE_URL.match(written):
                raise
            path = "/".join(filter(None, match.groups())) if match else written
            found = self._nearby_files.best_matches(path.split("/"), in_package=bool(match))
            if not found:
                raise
        if len(found) > 1:
            raise FileNotFound(
                f"{reference!r} was not found, and several files near the model could be meant: "
                f"{_joined(found)}. Correct the path, or add the right folder to package_dirs."
            )
        missing_in = written.rpartition("/")[0] or folders[0]
        self._notes.repair(f"Files missing in {missing_in} were read from {found[0].parent}.")
        return found[0]

    def find(self, reference: str, folders: Sequence[Path]) -> Path:
        """The file behind a URL or a path; a relative one is first looked for in `folders`."""
        written = reference.strip().replace("\\", "/")
        if match := _PACKAGE_PATH.fullmatch(written):
            package, rest = (group for group in match.groups() if group is not None)
            return self._in_package(package, rest)
        if _REMOTE_URL.match(written):
            raise FileNotFound(f"{reference!r} is not a local file. Download it and give its path.")
        path = Path(written.removeprefix("file://").removeprefix("file:"))
        expected = _unique(folder / path for folder in folders)
        # MuJoCo cancels "folder/.." without looking whether the folder exists.
        if found := _first_file([*expected, *(Path(os.path.normpath(each)) for each in expected)]):
            return found
        roots = [*self._given, *self._nearby]
        for tail in _tails(path):
            for root in roots:
                if found := _first_file([root / tail]):
                    if tail != path or len(path.parts) == 1:  # else it starts at its package
                        self._notes.repair(
                            f"Files missing in {expected[0].parent} were read from {found.parent}."
                        )
                    return found
        raise FileNotFound(
            f"{reference!r} was not found. Looked for {_joined(expected)}, and below "
            f"{_joined(roots)}. Correct the path, or add its folder to package_dirs."
        )

    def package(self, name: str) -> Path | None:
        """The folder of a package, if there is one."""
        return next(self._package_folders(name), None)

    def missing_package(self, name: str) -> str:
        """Where a package was looked for, and how to make it found."""
        places = [f"{folder} (package_dirs)" for folder in self._given]
        places.append(f"{self._above[0]} and the folders above it")
        places.append(f"ROS_PACKAGE_PATH ({_joined(self._ros_paths) or 'not set'})")
        places.append(f"AMENT_PREFIX_PATH ({_joined(self._shares) or 'not set'})")
        return (
            f"There is no package {name!r}. Looked in {', '.join(places)}. "
            "Add the folder that holds it to package_dirs."
        )

    def _in_package(self, package: str, rest: str) -> Path:
        tried = []
        for folder in self._package_folders(package):
            tried.append(folder / rest)
            if found := _first_file(tried[-1:]):
                return found
        reference = f"package://{package}/{rest}"
        if tried:
            raise FileNotFound(
                f"{reference!r} was not found. Looked for {_joined(_unique(tried))}. Correct the "
                "path, or add the folder with the whole package to package_dirs."
            )
        # A downloaded package is often renamed. One that declares another name is not taken.
        for folder in (*self._given, *self._nearby):
            if not self._declared_name(folder) and (found := _first_file([folder / rest])):
                self._notes.repair(f"The package {package!r} was taken to be {folder}.")
                return found
        raise FileNotFound(f"{reference!r} was not found. {self.missing_package(package)}")

    def _package_folders(self, name: str) -> Iterator[Path]:
        """What the caller gave, then what lies around the file, then what ROS would use."""
        yield from self._in_workspaces(name, self._given)
        yield from (folder for folder in self._above if self._is_package(folder, name))
        yield from (folder / name for folder in self._above if _is_folder(folder / name))
        yield from self._in_workspaces(name, self._ros_paths)
        yield from (share / name for share in self._shares if _is_folder(share / name))
        yield from self._in_workspaces(name, [up for up in self._above if up.name == "src"])

    def _in_workspaces(self, name: str, workspaces: Iterable[Path]) -> Iterator[Path]:
        for workspace in workspaces:
            if self._is_package(workspace, name):
                yield workspace
            if _is_folder(workspace / name):
                yield workspace / name
            if workspace not in self._workspaces:
                self._workspaces[workspace] = self._packages_below(workspace)
            if name in self._workspaces[workspace]:
                yield self._workspaces[workspace][name]

    def _is_package(self, folder: Path, name: str) -> bool:
        declared = self._declared_name(folder)
        holds_it = not declared and _is_folder(folder / name)  # a repository named after it
        return declared == name or (folder.name == name and not holds_it)

    def _packages_below(self, workspace: Path) -> dict[str, Path]:
        declared: dict[str, Path] = {}
        by_folder_name: dict[str, Path] = {}
        level, budget = [workspace], _MAX_FOLDERS_SEARCHED
        for _ in range(_WORKSPACE_DEPTH):
            below = [entry for folder in level for entry in _entries(folder) if _is_folder(entry)]
            level = []
            for folder in below[:budget]:
                if name := self._declared_name(folder):
                    declared.setdefault(name, folder)
                elif not folder.name.startswith("."):
                    by_folder_name.setdefault(folder.name, folder)
                    level.append(folder)
            budget = max(budget - len(below), 0)
        return by_folder_name | declared

    def _declared_name(self, folder: Path) -> str | None:
        if folder not in self._names:
            try:
                name = read_document(folder / "package.xml").findtext("name", "").strip()
            except SceneError:
                name = None
            self._names[folder] = name
        return self._names[folder]


def _checked_folders(package_dirs: Sequence[FilePath]) -> list[Path]:
    try:
        given = [package_dirs] if isinstance(package_dirs, str | os.PathLike) else package_dirs
        folders = [expanded(folder) for folder in given]
    except TypeError:
        raise SceneError(f"package_dirs must be a list of folders, not {package_dirs!r}.") from None
    for folder in folders:
        if not _is_folder(folder):
            raise SceneError(f"{folder} is in package_dirs, but is not a folder. Check the path.")
    return folders


def _folders_in(variable: str) -> list[Path]:
    paths = os.environ.get(variable, "").split(os.pathsep)
    return [Path(path).absolute() for path in paths if path]


def _tails(path: Path) -> list[Path]:
    """A relative path itself; of an absolute one, each end that has a folder, longest first."""
    if not (path.is_absolute() or (path.parts[:1] and path.parts[0].endswith(":"))):
        return [path]
    return [Path(*path.parts[start:]) for start in range(1, len(path.parts) - 1)]


def _first_file(candidates: Sequence[Path]) -> Path | None:
    """The first that exists as written, else with another case, accent form or URL quoting."""
    for candidate in candidates:
        if os.path.isfile(candidate):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            return candidate
    for candidate in candidates:
        found = Path(candidate.anchor)
        for part in candidate.parts[1:]:
            alike = [found / part]
            if not os.path.exists(alike[0]):  # noqa: PTH110
                wanted = folded(unquote(part))
                alike = [entry for entry in _entries(found) if folded(entry.name) == wanted]
            if len(alike) != 1:
                break
            found = alike[0]
        else:
            if found.is_file():
                return found
    return None


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where it may not look)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _unique(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(paths))


def _joined(paths: Iterable[Path]) -> str:
    return ", ".join(map(str, paths))
