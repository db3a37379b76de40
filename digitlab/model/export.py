"""A model as an ONNX graph, from the source's images to the scores."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from digitlab.model.file import Model
from digitlab.splits.shrinking import overlaps
from digitlab.support.errors import DigitlabError

OPSET, IR_VERSION = 17, 8  # old enough for most runtimes
OPERATORS = {"tanh": "Tanh", "relu": "Relu", "linear": "Identity"}


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Each input is an earlier result's name, or a constant. Returns this result's name."""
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
    graph, network = Graph(), model.network
    x = graph.add("Reshape", _inputs(graph, model), np.array([-1, 1, network.size, network.size]))
    convolutions = network.convolutions.count("c")
    for depth, (weights, activation, _, window, stride) in enumerate(network.layers):
        if depth < convolutions:
            kernel = (
                weights[:-1].reshape(window, window, -1, weights.shape[1]).transpose(3, 2, 0, 1)
            )
            pads = [(window - 1) // 2] * 2 + [window // 2] * 2
            x = graph.add("Conv", x, kernel, weights[-1], strides=[stride] * 2, pads=pads)
        else:
            if depth == convolutions:  # ONNX puts channels first, and we last
                x = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
            x = graph.add("Gemm", x, weights[:-1], weights[-1])
        x = _activated(graph, x, activation)
    graph.add("Softmax" if network.softmax else "Identity", x)
    graph.nodes[-1].output[0] = "scores"

    shape: list[Any] = ["count", model.form["height"], model.form["width"]]
    images = helper.make_tensor_value_info("images", TensorProto.UINT8, shape)
    scores = helper.make_tensor_value_info(
        "scores", TensorProto.FLOAT, ["count", len(model.classes)]
    )
    whole = helper.make_graph(graph.nodes, "digitlab", [images], [scores], graph.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    exported = helper.make_model(whole, opset_imports=opsets, ir_version=IR_VERSION)
    metadata = {"classes": json.dumps(model.classes), "temperature": str(model.temperature)}
    helper.set_model_props(exported, metadata)
    return exported


def _inputs(graph: Graph, model: Model) -> str:
    """As `splits/shrinking.py` does it."""
    height, width, size = model.form["height"], model.form["width"], model.network.size
    x, area = graph.add("Cast", "images", to=TensorProto.FLOAT), 1
    if not height == width == size:
        x = graph.add(
            "MatMul", graph.add("MatMul", overlaps(height, size), x), overlaps(width, size).T
        )
        area = height * width
    if model.threshold is not None:
        ink = graph.add("GreaterOrEqual", x, model.threshold * area)
        return graph.add("Cast", ink, to=TensorProto.FLOAT)
    return graph.add(
        "Mul", graph.add("Round", graph.add("Div", x, area)) if area > 1 else x, 1 / 255
    )


def _activated(graph: Graph, z: str, activation: str) -> str:
    if activation == "sigmoid":
        y = graph.add("Where", graph.add("Less", z, -10), 0.00001, graph.add("Sigmoid", z))
        return graph.add("Where", graph.add("Greater", z, 10), 0.99999, y)
    if activation not in OPERATORS:
        raise DigitlabError(
            f"the activation {activation!r} has no ONNX form yet. Give it one in "
            "digitlab/model/export.py."
        )
    return graph.add(OPERATORS[activation], z)
