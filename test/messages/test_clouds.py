from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.messages.clouds import decode_point_cloud
from avf_ros.sensing.refusal import Refusal
from test.vehicles import cloud

POINTS = np.random.default_rng(0).normal(0, 300, (12, 3))
LAYOUTS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["<f4", ">f4", "<f8", ">f8", "<i2", ">i4"]),
        "offsets": st.permutations([1, 9, 20]),
        "step": st.integers(28, 40),
        "rows": st.sampled_from([1, 3, 12]),
        "padding": st.integers(0, 5),
    }
)


@given(LAYOUTS)
def test_any_layout_gives_the_points(layout):
    found = decode_point_cloud(cloud(5, "sonar", POINTS, **layout))
    np.testing.assert_array_equal(found.points, POINTS.astype(layout["kind"]))
    assert (found.stamp_ns, found.frame_id, found.points.dtype) == (5, "sonar", np.float64)


@given(LAYOUTS)
def test_sensor_msgs_py_reads_the_same_points(layout):
    oracle = pytest.importorskip("sensor_msgs_py.point_cloud2", reason="only a distribution has it")
    from sensor_msgs.msg import PointCloud2, PointField

    ours = cloud(5, "sonar", POINTS, **{**layout, "padding": 0})  # which it does not honour
    names = ("height", "width", "is_bigendian", "point_step", "row_step")
    message = PointCloud2(
        **{name: getattr(ours, name) for name in names},
        fields=[
            PointField(name=f.name, offset=f.offset, datatype=f.datatype, count=1)
            for f in ours.fields
        ],
        data=ours.data.tobytes(),
    )
    found = decode_point_cloud(message).points
    expected = oracle.read_points(message)
    np.testing.assert_array_equal(found.T, [expected[axis] for axis in "xyz"])


def test_an_empty_ping_has_no_points():
    empty = replace(cloud(5, "sonar", POINTS), width=0, row_step=0, data=np.empty(0, np.uint8))
    assert decode_point_cloud(empty).points.shape == (0, 3)


@pytest.mark.parametrize(
    "change", [{"width": 13}, {"height": 2}, {"point_step": 8}, {"fields": []}, {"width": 2**31}]
)
def test_a_malformed_cloud_is_refused(change):
    with pytest.raises(Refusal):
        decode_point_cloud(replace(cloud(5, "sonar", POINTS), **change))
