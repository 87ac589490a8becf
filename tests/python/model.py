"""Writes a model from ONNX's text form.

model.py FILE GRAPH [KEY=VALUE...]

Each KEY and VALUE is an entry of the model's metadata.
"""

import argparse

import onnx

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("graph")
    parser.add_argument("metadata", nargs="*")
    arguments = parser.parse_args()

    model = onnx.parser.parse_model(f"{HEADER} graph {arguments.graph}")
    onnx.helper.set_model_props(model, dict(entry.split("=", 1) for entry in arguments.metadata))
    onnx.save(model, arguments.file)


if __name__ == "__main__":
    main()
