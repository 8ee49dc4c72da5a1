"""Inference with the ONNX networks in the weights directory."""

from functools import cache

import onnxruntime

from matching.engine.types.geometry import Array
from matching.engine.types.paths import WEIGHTS_DIRECTORY


@cache
def _load_session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Radiographs are analysed in parallel, which uses the cores better than parallelism within one inference.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # the arena retains hundreds of megabytes and saves no time
    return onnxruntime.InferenceSession(WEIGHTS_DIRECTORY / f"{name}.onnx", options, providers=["CPUExecutionProvider"])


def run_network(name: str, batch: Array) -> list[Array]:
    """Return the outputs of the network `name` for a float32 `batch` of shape (count, channels, height, width)."""
    session = _load_session(name)
    input_name = session.get_inputs()[0].name
    outputs: list[Array] = session.run(None, {input_name: batch})
    return outputs
