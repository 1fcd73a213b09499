import numpy as np
import pytest
import torch

from avf_ros.sensing.refusal import Refusal
from avf_ros.training.export import export_graph


def test_export_fails_when_onnx_and_pytorch_disagree(tmp_path):
    def two_faced(x):
        return {"y": x + (0.1 if torch.compiler.is_exporting() else 0.0)}

    with pytest.raises(Refusal, match=r"differ by 0\.1 in y"):
        export_graph(tmp_path / "graph.onnx", two_faced, [], {"x": torch.ones(4, 3)})
    assert list(tmp_path.iterdir()) == []


def test_a_graph_holds_no_path_of_the_machine_that_trained_it(tmp_path):
    layer, x = torch.nn.Linear(3, 2), torch.ones(4, 3)
    _, found = export_graph(tmp_path / "graph.onnx", lambda x: {"y": layer(x)}, [layer], {"x": x})
    np.testing.assert_array_equal(found["y"], layer(x).detach())
    assert b".py" not in (tmp_path / "graph.onnx").read_bytes()
