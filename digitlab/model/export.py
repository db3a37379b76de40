"""A model as an ONNX graph, from the source's images to the scores."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession

from digitlab.errors import DigitlabError
from digitlab.model.file import Model
from digitlab.network.layers import NORM_EPSILON, Layer
from digitlab.preprocessing.downsampling import downsample, overlaps
from digitlab.records.image_format import image_shape

OPSET, IR_VERSION = 17, 8  # These are old enough for most runtimes.
OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "linear": "Identity"}


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return its result's name. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


def to_onnx(model: Model) -> ModelProto:
    """Return the graph, once ONNX Runtime has shown that it gives the network's scores."""
    graph, network = Graph(), model.network
    x = _inputs(graph, model)
    for layer in network.layers:
        x = _onnx_form(LAYERS, "kind of layer", layer.kind)(graph, x, layer)
    graph.add("Softmax" if network.softmax else "Identity", graph.add("Flatten", x))
    graph.nodes[-1].output[0] = "scores"

    shape: list[Any] = ["count", *image_shape(model.image_format)]
    images = helper.make_tensor_value_info("images", TensorProto.UINT8, shape)
    scores = helper.make_tensor_value_info(
        "scores", TensorProto.FLOAT, ["count", len(model.classes)]
    )
    whole = helper.make_graph(graph.nodes, "digitlab", [images], [scores], graph.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    exported = helper.make_model(whole, opset_imports=opsets, ir_version=IR_VERSION)
    metadata = {"classes": json.dumps(model.classes), "temperature": str(model.temperature)}
    helper.set_model_props(exported, metadata)
    _require_same_scores(exported, model)
    return exported


def _onnx_form(forms: dict[str, Any], thing: str, name: str) -> Any:
    if name not in forms:
        raise DigitlabError(
            f"the {thing} {name!r} has no ONNX form yet. Give it one in digitlab/model/export.py."
        )
    return forms[name]


def _require_same_scores(exported: ModelProto, model: Model) -> None:
    """An edit to `network/` may change what a layer does, and this file would not know."""
    generator, shape = np.random.default_rng(0), image_shape(model.image_format)
    images = np.array(
        [generator.random(shape) ** power * 255 for power in (0.5, 1, 2, 4, 8, 16, 32)], np.uint8
    )
    ours = model.network.scores(downsample(images, model.network.shape[:2], model.threshold))
    [theirs] = InferenceSession(exported.SerializeToString()).run(None, {"images": images})
    if not np.allclose(ours, theirs, atol=1e-3):
        raise DigitlabError(
            "the ONNX graph would not give this network's scores. If you have changed a layer in "
            "digitlab/network, make the same change in digitlab/model/export.py."
        )


def _inputs(graph: Graph, model: Model) -> str:
    """Shrink as `preprocessing/downsampling.py` does. ONNX puts the channels first."""
    height, width = model.image_format["height"], model.image_format["width"]
    new_height, new_width, channels = model.network.shape
    x = graph.add("Cast", "images", to=TensorProto.FLOAT)
    x = graph.add("Reshape", x, np.array([-1, height, width, channels]))
    x = graph.add("Transpose", x, perm=[0, 3, 1, 2])
    area = 1
    if (height, width) != (new_height, new_width):
        x = graph.add("MatMul", overlaps(height, new_height), x)
        x = graph.add("MatMul", x, overlaps(width, new_width).T)
        area = height * width
    if model.threshold is not None:
        ink = graph.add("GreaterOrEqual", x, model.threshold * area)
        return graph.add("Cast", ink, to=TensorProto.FLOAT)
    if area > 1:
        # The sums are whole already. Rounding them stops a runtime from folding the division into
        # the product, which would round some halves the other way.
        x = graph.add("Round", graph.add("Div", graph.add("Round", x), area))
    return graph.add("Mul", x, 1 / 255)


def _dense(graph: Graph, x: str, layer: Layer) -> str:
    rows = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
    sums = graph.add("Gemm", rows, layer.weights[:-1], layer.weights[-1])
    return graph.add("Unsqueeze", sums, np.array([2, 3]))


def _convolution(graph: Graph, x: str, layer: Layer) -> str:
    window, units = layer.window, layer.weights.shape[1]
    kernel = layer.weights[:-1].reshape(window, window, -1, units).transpose(3, 2, 0, 1)
    pads = [(window - 1) // 2] * 2 + [window // 2] * 2
    return graph.add("Conv", x, kernel, layer.weights[-1], strides=[layer.stride] * 2, pads=pads)


def _max_pool(graph: Graph, x: str, layer: Layer) -> str:
    block, pads = [layer.window] * 2, [0, 0, layer.window - 1, layer.window - 1]
    return graph.add("MaxPool", x, kernel_shape=block, strides=block, pads=pads)


def _batch_norm(graph: Graph, x: str, layer: Layer) -> str:
    constants = [*layer.weights, *layer.statistics]
    return graph.add("BatchNormalization", x, *constants, epsilon=NORM_EPSILON)


def _activation(graph: Graph, z: str, layer: Layer) -> str:
    y = graph.add(_onnx_form(OPERATORS, "activation", layer.activation), z)
    if layer.activation == "sigmoid":  # It is clipped, as in the article.
        y = graph.add("Where", graph.add("Less", z, -10), 0.00001, y)
        y = graph.add("Where", graph.add("Greater", z, 10), 0.99999, y)
    return y


def _dropout(graph: Graph, x: str, layer: Layer) -> str:
    """It acts only in training."""
    return x


LAYERS = {
    "dense": _dense,
    "activation": _activation,
    "convolution": _convolution,
    "max_pool": _max_pool,
    "batch_norm": _batch_norm,
    "dropout": _dropout,
}
