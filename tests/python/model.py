"""Writes a model from ONNX's text form.

model.py FILE GRAPH [CLASS_NAMES]

CLASS_NAMES is a Python dictionary, as Ultralytics' exports carry.
"""

import argparse

import onnx

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("graph")
    parser.add_argument("class_names", nargs="?")
    arguments = parser.parse_args()

    model = onnx.parser.parse_model(f"{HEADER} graph {arguments.graph}")
    if arguments.class_names is not None:
        onnx.helper.set_model_props(model, {"names": arguments.class_names})
    onnx.save(model, arguments.file)


if __name__ == "__main__":
    main()
