"""Writes a model from ONNX's text form: model.py FILE GRAPH [CLASS_NAMES]."""

import sys

import onnx


def main() -> None:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> graph {sys.argv[2]}')
    onnx.helper.set_model_props(model, {"names": sys.argv[3]} if sys.argv[3:] else {})
    onnx.save(model, sys.argv[1])


if __name__ == "__main__":
    main()
