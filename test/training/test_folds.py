import numpy as np

from avf_ros.training.folds import make_folds

GROUPS = np.arange(300) // 25


def test_a_group_is_never_split_and_unlabelled_rows_are_in_no_fold():
    labels = np.random.default_rng(0).integers(-1, 3, 300)
    folds = make_folds(labels, GROUPS, 0)
    assert (
        set(folds.of_row[labels >= 0]) == set(range(5)) and (folds.of_row[labels < 0] == -1).all()
    )
    assert len(set(zip(GROUPS[labels >= 0], folds.of_row[labels >= 0], strict=True))) == 12


def test_the_only_group_of_a_class_stays_with_the_streams():
    labels = np.where(GROUPS == 3, 2, np.arange(300) % 2)
    folds = make_folds(labels, GROUPS, 0)
    assert len(set(folds.of_row[folds.held_out])) == 1 and not folds.held_out[labels == 2].any()


def test_few_groups_give_fewer_folds():
    assert set(make_folds(np.arange(300) % 2, GROUPS % 3, 0).of_row) == {0, 1, 2}


def test_one_group_gives_no_folds():
    folds = make_folds(np.arange(300) % 2, 0 * GROUPS, 0)
    assert (folds.of_row == -1).all() and not folds.held_out.any()
