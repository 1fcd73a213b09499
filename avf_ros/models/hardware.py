"""Where a model runs, and the options that ONNX Runtime is given for it."""

import os
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from avf_ros.sensing.refusal import Refusal

TENSORRT, CUDA, CPU = "TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"
PROVIDERS = {"tensorrt": [TENSORRT, CUDA], "cuda": [CUDA], "cpu": [CPU]}
DEVICES = ("auto", *PROVIDERS)
GPU_MEMORY_MB = 512


@dataclass(frozen=True)
class Hardware:
    """`auto` takes CUDA or else the CPU: TensorRT's first start spends minutes on engines."""

    device: str = "auto"
    threads: int = 0
    """0 is one for each core."""
    gpu_memory_mb: int = GPU_MEMORY_MB
    """For each graph."""

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise Refusal(f"there is no device {self.device!r}; use one of {', '.join(DEVICES)}")

    def providers(
        self, available: Container[str], engine: str, half: bool
    ) -> list[tuple[str, dict[str, object]]]:
        """`engine` names a graph's weights and shape: TensorRT's own cache key has neither."""
        wanted = PROVIDERS["cuda" if self.device == "auto" else self.device]
        offered, cap = [name for name in wanted if name in available], self.gpu_memory_mb * 2**20
        options: dict[str, dict[str, object]] = {
            CPU: {},
            CUDA: {
                "gpu_mem_limit": cap,
                "arena_extend_strategy": "kSameAsRequested",
                "cudnn_conv_use_max_workspace": 0,
                "use_tf32": 0,  # no export checked that rounding
            },
        }
        if TENSORRT in offered:
            home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            (cache := home / "avf_ros" / "tensorrt" / engine).mkdir(parents=True, exist_ok=True)
            options[TENSORRT] = {
                "trt_max_workspace_size": cap,
                "trt_fp16_enable": half,
                "trt_engine_cache_enable": True,
                "trt_engine_cache_path": str(cache),
            }
        return [(name, options[name]) for name in offered or [CPU]]
