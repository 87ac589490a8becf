"""The pretrained ResNet-18 twice over: as an ONNX file, and as NumPy arithmetic on frames from FFmpeg and Pillow.

resnet.py export FILE
resnet.py logits VIDEO FRAME...
"""

import json
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

Array = npt.NDArray[np.float32]
Weights = dict[str, Array]
NORM = ["weight", "bias", "running_mean", "running_var"]


def blocks() -> Iterator[tuple[str, int]]:
    """Each residual block's name and stride."""
    for layer in range(1, 5):
        yield f"layer{layer}.0", 1 if layer == 1 else 2
        yield f"layer{layer}.1", 1


def export(weights: Weights, path: str) -> None:
    nodes: list[onnx.NodeProto] = []

    def node(kind: str, inputs: list[str], **attributes: int | list[int]) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"]))
        nodes[-1].attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        return str(nodes[-1].output[0])

    def unit(x: str, conv: str, norm: str, stride: int) -> str:
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        x = node("Conv", [x, f"{conv}.weight"], strides=[stride] * 2, pads=[pad] * 4)
        return node("BatchNormalization", [x, *(f"{norm}.{part}" for part in NORM)])

    x = node("Relu", [unit("image", "conv1", "bn1", 2)])
    x = node("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for name, stride in blocks():
        y = node("Relu", [unit(x, f"{name}.conv1", f"{name}.bn1", stride)])
        skip = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else x
        x = node("Relu", [node("Add", [unit(y, f"{name}.conv2", f"{name}.bn2", 1), skip])])
    node("Gemm", [node("Flatten", [node("GlobalAveragePool", [x])]), "fc.weight", "fc.bias"], transB=1)
    nodes[-1].output[0] = "logits"

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 3, 224, 224])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", 1000])
    stored = [numpy_helper.from_array(array, name) for name, array in weights.items() if array.ndim]
    graph = helper.make_graph(nodes, "resnet18", [image], [logits], stored)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def windows(x: Array, side: int, stride: int) -> Array:
    padded = np.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2])
    return np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))[:, ::stride, ::stride]


def forward(weights: Weights, x: Array) -> Array:
    def unit(x: Array, conv: str, norm: str, stride: int) -> Array:
        kernel = weights[f"{conv}.weight"]
        gain, bias, mean, variance = (weights[f"{norm}.{part}"][:, None, None] for part in NORM)
        x = np.tensordot(kernel, windows(x, kernel.shape[-1], stride), ([1, 2, 3], [0, 3, 4]))
        return np.asarray((x - mean) / np.sqrt(variance + 1e-5) * gain + bias)

    x = windows(np.maximum(unit(x, "conv1", "bn1", 2), 0), 3, 2).max((3, 4))
    for name, stride in blocks():
        y = np.maximum(unit(x, f"{name}.conv1", f"{name}.bn1", stride), 0)
        skip = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else x
        x = np.maximum(unit(y, f"{name}.conv2", f"{name}.bn2", 1) + skip, 0)
    return np.asarray(weights["fc.weight"] @ x.mean((1, 2)) + weights["fc.bias"])


def picture(video: str, frame: str) -> Array:
    """A frame of BT.601 video stretched to 224 pixels a side, with ImageNet's normalising."""
    command = ["ffmpeg", "-v", "error", "-i", video, "-vf", f"select=eq(n\\,{frame})", "-frames:v", "1"]
    command += ["-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"]
    header, _, data = subprocess.run(command, capture_output=True, check=True).stdout.split(b"\n", 2)
    width, height = (int(field[1:]) for field in header.split()[1:3])
    planes = np.split(np.frombuffer(data, np.uint8).astype(np.float32), [width * height, width * height * 5 // 4])

    def resized(plane: Array, pitch: int) -> Array:
        # Chroma lies on the left pixel of each pair, which is a quarter of its own pitch from the middle.
        padded, left = np.pad(plane.reshape(height // pitch, -1), 8, "edge"), 8 + (pitch - 1) / 4
        box = (left, 8, left + width // pitch, 8 + height // pitch)
        return np.asarray(Image.fromarray(padded).resize((224, 224), Image.Resampling.BILINEAR, box))

    y, u, v = (
        (resized(planes[0], 1) - 16) / 219,
        (resized(planes[1], 2) - 128) / 224,
        (resized(planes[2], 2) - 128) / 224,
    )
    rgb = np.clip(np.dstack([y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u]), 0, 1)
    return np.asarray((rgb - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], np.float32).transpose(2, 0, 1)


def main() -> None:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    if sys.argv[1] == "export":
        export(weights, sys.argv[2])
    else:
        print(json.dumps([forward(weights, picture(sys.argv[2], frame)).tolist() for frame in sys.argv[3:]]))


if __name__ == "__main__":
    main()
