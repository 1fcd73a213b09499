"""A folder for each class, read as a survey."""

import logging
import os
import unicodedata
from dataclasses import replace
from pathlib import Path

from avf_ros.files.survey_rows import MAX_ROWS, Row
from avf_ros.sensing.refusal import Refusal

EXTRACTED_TABLE = "survey.csv"

_COLUMNS = {
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"), "image"),
    **dict.fromkeys((".wav", ".flac", ".aif", ".aiff"), "audio"),
}
_LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")

_log = logging.getLogger(__name__)


def read_class_folders(folder: Path) -> list[Row]:
    """`CLASS/FILE` or `CLASS/GROUP/FILE`. A photo and a sound of one name share a row."""
    if (folder / EXTRACTED_TABLE).is_file():
        raise Refusal(f"{folder}: it holds a table; give {folder / EXTRACTED_TABLE}")
    rows: list[Row] = []
    others = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith(_LITTER))
        parts = Path(parent).relative_to(folder).parts
        label, group = (unicodedata.normalize("NFC", part.strip()) for part in (*parts, "", "")[:2])
        by_stem: dict[str, int] = {}
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(_LITTER)):
            if not (column := _COLUMNS.get(path.suffix.lower())):
                others += [path] * bool(label)
                continue
            number = by_stem.get(path.stem)
            if number is None or getattr(rows[number], column):
                number = by_stem[path.stem] = len(rows)
                rows.append(Row(number + 1, label=label, group=group))
            row = rows[number]
            rows[number] = (
                replace(row, image=path) if column == "image" else replace(row, audio=path)
            )
        if len(rows) > MAX_ROWS:
            raise Refusal(f"{folder}: over the limit of {MAX_ROWS:,} files; thin the survey")
    if not rows:
        raise Refusal(f"{folder}: no photos or sounds; give a table, or a folder for each class")
    if others:
        _log.warning(
            "%s: %d files are no photo or sound, such as %s", folder, len(others), others[0]
        )
    return rows
