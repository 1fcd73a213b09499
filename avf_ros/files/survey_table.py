"""The survey table: a CSV with one row for each observation."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from math import isfinite, nan
from pathlib import Path

from avf_ros.files.class_folders import read_class_folders
from avf_ros.files.media_paths import MediaPaths
from avf_ros.files.survey_rows import MAX_ROWS, Row, SurveyTable
from avf_ros.sensing.refusal import Refusal, blaming

MAX_BYTES = 200_000_000

_COLUMNS = {
    **{name: name for name in ("image", "audio", "latitude", "longitude", "x", "y")},
    **{"label": "label", "class": "label", "group": "group"},
    **{"lat": "latitude", "lon": "longitude", "long": "longitude", "lng": "longitude"},
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-"}
_HEADER_SEARCH_LINES = 50


def read_survey_table(path: Path) -> SurveyTable:
    """A CSV as people and spreadsheets save it, or a folder for each class."""
    if path.is_dir():
        return SurveyTable(path, _with_one_spelling(read_class_folders(path)))
    with blaming(path):
        text = _read_text(path)
        header_line, delimiter, columns = _find_header(text)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    paths = MediaPaths(path.parent)
    try:
        for cells in reader:
            if reader.line_num > header_line and any(cell.strip() for cell in cells):
                with blaming(f"{path}, line {reader.line_num}"):
                    rows.append(_parse_row(cells, columns, reader.line_num, paths))
            if len(rows) > MAX_ROWS:
                raise Refusal(f"{path}: over the limit of {MAX_ROWS:,} rows; thin the survey")
    except csv.Error as error:
        raise Refusal(f"{path}, line {reader.line_num}: {error}; check its quotes") from error
    if not rows:
        raise Refusal(f"{path}: no rows under the header; add one for each observation")
    return SurveyTable(path, _with_one_spelling(rows))


def check_files(table: SurveyTable, columns: Iterable[str]) -> None:
    """Names every row whose photo or sound is missing, before any is read."""
    for column in columns:
        paths = {getattr(row, column) for row in table.rows} - {None}
        if missing := {path for path in paths if not path.is_file()}:
            rows = [row for row in table.rows if getattr(row, column) in missing]
            raise Refusal(
                f"{table.path}, {table.lines_of(rows)}: no such {column} file, as with "
                f"{getattr(rows[0], column)}; mend the path, or empty the cell"
            )


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise Refusal("no such file; check the path")
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"over the limit of {MAX_BYTES // 10**6} MB; drop the unused columns")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal("not UTF-8 text; save it as CSV UTF-8") from error


def _meaning(heading: str) -> str | None:
    """Of `Latitude (deg)`, too."""
    unit = r"\s*[(\[](m|dd|°[ne]?|deg(rees)?|decimal degrees|wgs ?84)[)\]]$"
    return _COLUMNS.get(re.sub(unit, "", heading.strip().strip('"').strip().lower()))


def _find_header(text: str) -> tuple[int, str, list[str | None]]:
    """The line and delimiter that name the most columns, and each column's meaning."""
    lines = text.split("\n", _HEADER_SEARCH_LINES)[:_HEADER_SEARCH_LINES]
    readings = [
        (
            number,
            delimiter,
            [_meaning(cell) for cell in line.split(delimiter)],
        )
        for number, line in enumerate(lines, start=1)
        for delimiter in ",;\t"
    ]
    number, delimiter, _ = max(readings, key=lambda found: sum(map(bool, found[2])))
    cells = next(csv.reader([lines[number - 1]], delimiter=delimiter, skipinitialspace=True), [])
    columns = [_meaning(cell) for cell in cells]
    counts = Counter(filter(None, columns))
    if not counts:
        raise Refusal("no header found; name columns image, audio, latitude, longitude or label")
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise Refusal(f"two columns both give the {repeated[0]}; rename one")
    for pair in (("latitude", "longitude"), ("x", "y")):
        if (pair[0] in counts) != (pair[1] in counts):
            raise Refusal(f"a position needs both {pair[0]} and {pair[1]}; add the missing column")
    return number, delimiter, columns


def _parse_row(cells: list[str], columns: list[str | None], line: int, paths: MediaPaths) -> Row:
    if any(cell.strip() for cell in cells[len(columns) :]):
        raise Refusal("more cells than the header has; quote any cell that holds the delimiter")
    if any("\n" in cell for name, cell in zip(columns, cells, strict=False) if name):
        raise Refusal("a cell runs over several lines; check the quotes above it")
    given = {
        name: cell.strip()
        for name, cell in zip(columns, cells, strict=False)
        if name and cell.strip().lower() not in _MISSING
    }
    image, audio = (
        paths.find(given[name]) if name in given else None for name in ("image", "audio")
    )
    latitude, longitude, x, y = (
        _number(name, given[name]) if name in given else nan
        for name in ("latitude", "longitude", "x", "y")
    )
    if abs(latitude) > 90 or abs(longitude) > 360:
        raise Refusal(
            f"latitude {latitude:g}, longitude {longitude:g} is not on Earth; "
            "swap the columns if they are mixed up, or name them x and y if they are metres"
        )
    label, group = (
        unicodedata.normalize("NFC", " ".join(given.get(name, "").split()))
        for name in ("label", "group")
    )
    return Row(line, image, audio, latitude, longitude, x, y, label, group)


def _number(name: str, text: str) -> float:
    try:
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = nan
    if not isfinite(value):
        raise Refusal(f"{name} is {text!r}; write a plain decimal number, such as -33.59")
    return value


def _with_one_spelling(rows: list[Row]) -> list[Row]:
    """ "Sand" and "sand" are one class or group, under the spelling used most."""
    for column in ("label", "group"):
        rarest_first = Counter(getattr(row, column) for row in rows).most_common()[::-1]
        usual = {text.casefold(): text for text, _ in rarest_first}
        if len(usual) < len(rarest_first):
            rows = [replace(r, **{column: usual[getattr(r, column).casefold()]}) for r in rows]
    return rows
