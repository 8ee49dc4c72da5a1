"""Export of a network as ONNX, and import of its weights for further training."""

import copy
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

FLOAT16_SUFFIX = ".half"


def export_onnx(model: nn.Module, example: Tensor, path: Path, outputs: Sequence[str] = ("output",)) -> None:
    """Save for any batch size, height and width. Kernels are stored as float16 and computed as float32."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            copy.deepcopy(model).cpu().eval(),
            (example.cpu(),),
            buffer,
            input_names=["image"],
            output_names=list(outputs),
            dynamic_axes={"image": {0: "count", 2: "height", 3: "width"}},
            opset_version=17,
            do_constant_folding=False,  # keeps the names that load_onnx needs; the runtime folds on loading
            dynamo=False,
        )
    network = onnx.load_from_string(buffer.getvalue())
    for tensor in network.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name = tensor.name
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name + FLOAT16_SUFFIX)
            )
            network.graph.node.insert(
                0, helper.make_node("Cast", [name + FLOAT16_SUFFIX], [name], to=onnx.TensorProto.FLOAT)
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(network, path)


def load_onnx(model: nn.Module, path: Path, prefix: str = "") -> None:
    """Load into `model` the weights that export_onnx saved from the same architecture, or its submodule `prefix`."""
    graph = onnx.load(path).graph
    saved = {
        initializer.name.removesuffix(FLOAT16_SUFFIX): torch.tensor(numpy_helper.to_array(initializer))
        for initializer in graph.initializer
    }
    # The exporter stores equal tensors once.
    saved |= {
        node.output[0]: saved[node.input[0]]
        for node in graph.node
        if node.op_type == "Identity" and node.input[0] in saved
    }
    state = model.state_dict()
    model.load_state_dict(
        {name: saved[prefix + name] if tensor.is_floating_point() else tensor for name, tensor in state.items()}
    )
