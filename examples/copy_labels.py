"""Usage: copy_labels.py LABELS.csv SURVEY.csv. Fills in the survey's labels by stamp_ns."""

import csv
import sys
from pathlib import Path

labelled, survey = (
    list(csv.DictReader(Path(name).read_text(encoding="utf-8-sig").splitlines()))
    for name in sys.argv[1:]
)
labels = {row["stamp_ns"]: row["label"] for row in labelled}
with Path(sys.argv[2]).open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, survey[0])
    writer.writeheader()
    writer.writerows({**row, "label": labels.get(row["stamp_ns"], row["label"])} for row in survey)
