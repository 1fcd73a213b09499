from dataclasses import replace

from avf_ros.training.labels import split_and_pair
from test.small import small, table, unpaired


def test_a_photo_is_paired_with_sounds_of_its_class_and_its_fold_alone(world):
    survey = unpaired(table(world))
    paired, labels = split_and_pair(survey, None, small(pairs=3))
    rows = list(zip(paired.rows, labels.folds.of_row, strict=True))
    sounds = {row.audio: (row.label, fold) for row, fold in rows if not row.image}
    pairs = [(row, fold) for row, fold in rows if row.image and row.audio]
    assert 2.5 < len(pairs) / sum(bool(row.image) for row in survey.rows) <= 3
    assert all(sounds[row.audio] == (row.label, fold) for row, fold in pairs)
    assert labels.counts.sum() == len(survey.rows)


def test_rows_recorded_together_are_left_as_they_are(world):
    assert split_and_pair(table(world), None, small())[0] == table(world)


def test_with_no_groups_a_block_of_seabed_is_never_split(world, raster):
    survey = table(world, group="")
    _, labels = split_and_pair(survey, raster, small())
    assert labels.grouped_by == "spatial block" and len(set(labels.folds.of_row)) == 5
    twice = replace(
        survey, rows=[r for row in survey.rows for r in (row, replace(row, x=row.x + 1))]
    )
    folds = split_and_pair(twice, raster, small())[1].folds.of_row
    assert (folds[::2] == folds[1::2]).mean() > 0.97
