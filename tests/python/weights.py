"""Writes a model that multiplies each colour's mean by a weight, and has its weights in `FILE.data`.

weights.py FILE WEIGHT initializer|constant|branch

The last word says where in the model the weights are named.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT = onnx.TensorProto.FLOAT


def main() -> None:
    file, weight, place = sys.argv[1:]
    weights = numpy_helper.from_array(np.full(3, float(weight), np.float32), "w")
    nodes = [helper.make_node("ReduceMean", ["x"], ["mean"], axes=[2, 3], keepdims=0)]

    if place == "constant":
        nodes.append(helper.make_node("Constant", [], ["w"], value=weights))
    elif place == "branch":
        weights.name = "inner"
        copy = helper.make_node("Identity", ["inner"], ["copy"])
        branch = helper.make_graph([copy], "branch", [], [helper.make_tensor_value_info("copy", FLOAT, [3])], [weights])
        nodes.append(helper.make_node("Constant", [], ["one"], value_int=1))
        nodes.append(helper.make_node("Cast", ["one"], ["yes"], to=onnx.TensorProto.BOOL))
        nodes.append(helper.make_node("If", ["yes"], ["w"], then_branch=branch, else_branch=branch))
    nodes.append(helper.make_node("Mul", ["mean", "w"], ["y"]))

    pictures = helper.make_tensor_value_info("x", FLOAT, [1, 3, 8, 8])
    result = helper.make_tensor_value_info("y", FLOAT, [1, 3])
    graph = helper.make_graph(nodes, "graph", [pictures], [result], [weights] if place == "initializer" else [])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])

    data = Path(f"{file}.data")
    data.unlink(missing_ok=True)
    onnx.save(model, file, save_as_external_data=True, location=data.name, size_threshold=0, convert_attribute=True)


if __name__ == "__main__":
    main()
