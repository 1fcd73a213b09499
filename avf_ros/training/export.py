"""From PyTorch to ONNX, checked against each other on real rows."""

import hashlib
import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from avf_ros.models.graph import Graph
from avf_ros.models.hardware import Hardware
from avf_ros.sensing.refusal import Refusal

OPSET = 18
TOLERANCE = 2e-3
# At this opset, each is in the lists of both ONNX Runtime's CUDA provider and TensorRT 10.
_ON_BOTH = """
Abs Add And ArgMax ArgMin AveragePool BatchNormalization Cast Ceil Clip Concat ConstantOfShape Conv
ConvTranspose Cos CumSum DepthToSpace Div Einsum Elu Equal Erf Exp Expand Flatten Floor Gather
GatherElements GatherND Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual HardSigmoid
Identity InstanceNormalization IsNaN LRN LayerNormalization LeakyRelu Less LessOrEqual Log
LogSoftmax MatMul Max MaxPool Min Mod Mul Neg Not Or PRelu Pad Pow Range Reciprocal ReduceL1
ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu
Reshape Resize Round Shape Sigmoid Sign Sin Slice Softmax Softplus Split Sqrt Squeeze Sub Sum Tanh
Tile TopK Transpose Unsqueeze Where
"""
GPU_OPERATORS = {"Constant", *_ON_BOTH.split()}
_log = logging.getLogger(__name__)

Compute = Callable[..., dict[str, Tensor]]


class _Wrapped(nn.Module):
    def __init__(self, compute: Compute, modules: list[nn.Module]) -> None:
        super().__init__()
        self.compute = compute
        self.owners = nn.ModuleList(modules)

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.compute(*inputs).values())


@torch.no_grad()
def export_graph(
    path: Path, compute: Compute, modules: list[nn.Module], inputs: dict[str, Tensor]
) -> tuple[str, dict[str, Tensor]]:
    """Write `compute`, whose weights are those of `modules`. Returns its hash and its outputs.

    `inputs` is a batch of at least two rows, in the order of `compute`'s arguments.
    """
    expected = compute(*inputs.values())
    for talkative in ("torch.onnx", "onnxscript"):
        logging.getLogger(talkative).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Wrapped(compute, modules).eval(),
            (list(inputs.values()),),
            input_names=list(inputs),
            output_names=list(expected),
            dynamic_shapes=([{0: "batch"} for _ in inputs],),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    # The exporter records stack traces, and with them the paths of the machine that trained.
    ClearMetadataAndDocStringPass()(program.model)
    model = program.model_proto.SerializeToString()
    if others := sorted({node.op_type for node in program.model.graph.all_nodes()} - GPU_OPERATORS):
        _log.warning("%s: a GPU may leave %s to the CPU", path.name, ", ".join(others))
    for count in (len(next(iter(inputs.values()))), 1):
        graph, rows = Graph(lambda: model, Hardware("cpu"), count), slice(count)
        found = graph.run({name: value[rows].numpy() for name, value in inputs.items()})
        for name, value in expected.items():
            if not np.allclose(found[name], value[rows], rtol=TOLERANCE, atol=TOLERANCE):
                worst = np.abs(found[name] - value[rows].numpy()).max()
                raise Refusal(
                    f"{path.name}: ONNX Runtime and PyTorch differ by {worst:.3g} in {name}; "
                    "try another encoder or seed"
                )
    path.write_bytes(model)
    return hashlib.sha256(model).hexdigest(), expected
