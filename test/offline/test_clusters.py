from collections import Counter

import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.photos import read_photo
from avf_ros.offline.clusters import find_clusters
from avf_ros.offline.predict import predict
from avf_ros.reports.contact_sheet import EXAMPLES, contact_sheet
from avf_ros.sensing.refusal import Refusal
from test.helpers import avf
from test.small import table


def test_the_clusters_are_the_answers_components_largest_first(bundle, world, raster):
    clusters = find_clusters(bundle, table(world), raster)
    counts = Counter(f"cluster_{a.component:02}" for a in predict(bundle, table(world), raster))
    assert {cluster.name: cluster.size for cluster in clusters} == counts
    assert [cluster.size for cluster in clusters] == sorted(counts.values(), reverse=True)
    assert all(len(cluster.examples) == min(cluster.size, EXAMPLES) for cluster in clusters)
    assert sum(max(cluster.labels.values()) for cluster in clusters) > 0.6 * counts.total()


def test_a_sheet_is_drawn_from_either_sensor_and_any_label(bundle, world, raster):
    photos = find_clusters(bundle, table(world, "test.csv", label=r"$\frac$"), None)
    ground = find_clusters(bundle, table(world, "test.csv", image=None, label=""), raster)
    assert contact_sheet(photos[:2])[:4] == contact_sheet(ground[:2])[:4] == b"\x89PNG"
    with pytest.raises(Refusal, match="no row has a usable photo"):
        find_clusters(bundle, table(world, "test.csv", image=None), None)


def test_the_command_draws_a_line_for_each_cluster(world, tmp_path):
    heights = []
    for count in (2, 4):
        out = tmp_path / f"{count}.png"
        avf("clusters", DEMO_MODEL, world / "test.csv", "--out", out, "--largest", count)
        heights.append(len(read_photo(out)))
    assert heights[1] == pytest.approx(2 * heights[0], rel=0.1)
