"""The file that a table's cell means, when the table was written on another computer."""

import unicodedata
from pathlib import Path, PureWindowsPath

from avf_ros.sensing.refusal import Refusal


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class MediaPaths:
    """Windows and macOS ignore case, and macOS stores accents apart from their letters."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._moved_from: dict[Path, PureWindowsPath] = {}

    def find(self, text: str) -> Path:
        """A path from a Windows drive is sought by its longest ending beneath the table's folder.

        Returns the path as it is written if no file matches.
        """
        written, windows = self._folder / text.replace("\\", "/"), PureWindowsPath(text)
        if written.exists():
            return written
        if not windows.drive:
            return self._match(windows.parts) or written
        endings = (windows.parts[first:] for first in range(1, len(windows.parts)))
        if not (found := next(filter(None, map(self._match, endings)), None)):
            return written
        if (other := self._moved_from.setdefault(found, windows)) != windows:
            raise Refusal(
                f"{found} could be {windows} or {other}; write paths relative to the table"
            )
        return found

    def _match(self, parts: tuple[str, ...]) -> Path | None:
        path = self._folder
        for part in parts:
            if path not in self._listings:
                listing = self._listings[path] = {"..": [path / ".."]}
                for entry in path.iterdir() if path.is_dir() else ():
                    listing.setdefault(_folded(entry.name), []).append(entry)
            alike = self._listings[path].get(_folded(part), [])
            if len(alike := [entry for entry in alike if entry.name == part] or alike) != 1:
                return None
            path = alike[0]
        return path
