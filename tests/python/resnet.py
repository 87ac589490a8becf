"""ResNet-18 twice over: as an ONNX file, and as NumPy arithmetic on frames from FFmpeg and Pillow.

resnet.py [--pictures WAY] WEIGHTS MODEL VIDEO FRAME...

This writes the model to the file MODEL, and prints the logits of each of the video's frames as
JSON. WEIGHTS is `pretrained`, which downloads them, or `random` for a narrow network. WAY is
`floats`, `rounded` for those in 8 bits, or `usual` for FFmpeg's RGB resized by Pillow.
"""

import argparse
import io
import json
import subprocess
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

Array = npt.NDArray[np.float32]
Weights = dict[str, Array]

SIDE = 224
CLASS_COUNT = 1000
IMAGENET_MEAN = [0.485, 0.456, 0.406]
IMAGENET_STD = [0.229, 0.224, 0.225]

# The shares of red and of blue in luma. Untagged video has the second from this width on.
BT601 = (0.299, 0.114)
BT709 = (0.2126, 0.0722)
HD_WIDTH = 1280

# A batch normalisation's parameters, in ONNX's order.
NORM_PARTS = ["weight", "bias", "running_mean", "running_var"]
NORM_EPSILON = 1e-5

# The channels of every layer in the network with random weights.
NARROW_CHANNELS = 8


@dataclass
class Layer:
    """A convolution and the batch normalisation after it, by the names of their weights."""

    conv: str
    norm: str
    stride: int
    side: int

    def kernel_name(self) -> str:
        return f"{self.conv}.weight"

    def norm_names(self) -> list[str]:
        return [f"{self.norm}.{part}" for part in NORM_PARTS]


@dataclass
class Block:
    """Two layers whose result is added to their input, or to a smaller form of that."""

    first: Layer
    second: Layer
    downsample: Layer | None


STEM = Layer("conv1", "bn1", stride=2, side=7)


def block(name: str, stride: int) -> Block:
    downsample = Layer(f"{name}.downsample.0", f"{name}.downsample.1", stride, side=1)
    return Block(
        first=Layer(f"{name}.conv1", f"{name}.bn1", stride, side=3),
        second=Layer(f"{name}.conv2", f"{name}.bn2", stride=1, side=3),
        downsample=downsample if stride > 1 else None,
    )


def blocks() -> list[Block]:
    """Four stages of two blocks. Each stage but the first halves the picture."""
    found = []
    for stage in range(1, 5):
        found.append(block(f"layer{stage}.0", stride=1 if stage == 1 else 2))
        found.append(block(f"layer{stage}.1", stride=1))
    return found


def pretrained_weights() -> Weights:
    return load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def random_weights() -> Weights:
    """Seeded weights that keep the numbers at about the same size from layer to layer."""
    random = np.random.default_rng(0)
    layers = [STEM]
    for each in blocks():
        layers += filter(None, [each.first, each.second, each.downsample])

    weights = {}
    for layer in layers:
        input_count = 3 if layer is STEM else NARROW_CHANNELS
        shape = (NARROW_CHANNELS, input_count, layer.side, layer.side)
        deviation = 1 / np.sqrt(input_count * layer.side**2)
        weights[layer.kernel_name()] = random.normal(0, deviation, shape)
        for name, typical in zip(layer.norm_names(), [1, 0, 0, 1], strict=True):
            weights[name] = random.normal(typical, 0.1, NARROW_CHANNELS)
    weights["fc.weight"] = random.normal(0, 1, (CLASS_COUNT, NARROW_CHANNELS))
    weights["fc.bias"] = random.normal(0, 1, CLASS_COUNT)
    return {name: array.astype(np.float32) for name, array in weights.items()}


class GraphBuilder:
    """Collects ONNX nodes. Each method takes the names of values, and gives that of its result."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []

    def node(self, kind: str, *inputs: str, **attributes: int | list[int]) -> str:
        output = f"n{len(self.nodes)}"
        node = helper.make_node(kind, inputs, [output])
        for name, value in attributes.items():
            node.attribute.append(helper.make_attribute(name, value))
        self.nodes.append(node)
        return output

    def layer(self, x: str, layer: Layer) -> str:
        strides = [layer.stride] * 2
        pads = [layer.side // 2] * 4
        x = self.node("Conv", x, layer.kernel_name(), strides=strides, pads=pads)
        return self.node("BatchNormalization", x, *layer.norm_names())


def export(weights: Weights, path: str) -> None:
    builder = GraphBuilder()
    x = builder.node("Relu", builder.layer("image", STEM))
    x = builder.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for each in blocks():
        y = builder.node("Relu", builder.layer(x, each.first))
        y = builder.layer(y, each.second)
        shortcut = builder.layer(x, each.downsample) if each.downsample else x
        x = builder.node("Relu", builder.node("Add", y, shortcut))
    x = builder.node("Flatten", builder.node("GlobalAveragePool", x))
    builder.node("Gemm", x, "fc.weight", "fc.bias", transB=1)
    builder.nodes[-1].output[0] = "logits"

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 3, SIDE, SIDE])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", CLASS_COUNT])
    # The scalars among the weights only count the steps of training.
    stored = [numpy_helper.from_array(array, name) for name, array in weights.items() if array.ndim]
    graph = helper.make_graph(builder.nodes, "resnet18", [image], [logits], stored)
    opset = helper.make_opsetid("", 17)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[opset]), path)


def windows(x: Array, side: int, stride: int) -> Array:
    """Each square that a kernel sees, by channel, row and column, and then within the square."""
    margin = (side // 2, side // 2)
    padded = np.pad(x, [(0, 0), margin, margin])
    all_windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))
    return all_windows[:, ::stride, ::stride]


def apply_layer(weights: Weights, x: Array, layer: Layer) -> Array:
    kernel = weights[layer.kernel_name()]
    x = np.tensordot(kernel, windows(x, layer.side, layer.stride), ([1, 2, 3], [0, 3, 4]))
    gain, bias, mean, variance = (weights[name][:, None, None] for name in layer.norm_names())
    return np.asarray((x - mean) / np.sqrt(variance + NORM_EPSILON) * gain + bias)


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def forward(weights: Weights, image: Array) -> Array:
    """The logits of one picture."""
    x = relu(apply_layer(weights, image, STEM))
    x = windows(x, side=3, stride=2).max((3, 4))
    for each in blocks():
        y = relu(apply_layer(weights, x, each.first))
        y = apply_layer(weights, y, each.second)
        shortcut = apply_layer(weights, x, each.downsample) if each.downsample else x
        x = relu(y + shortcut)
    return np.asarray(weights["fc.weight"] @ x.mean((1, 2)) + weights["fc.bias"])


def written_by_ffmpeg(video: str, frame: int, output_options: str) -> bytes:
    options = f"-vf select=eq(n\\,{frame}) -frames:v 1 {output_options} -"
    command = ["ffmpeg", "-v", "error", "-i", video, *options.split()]
    return subprocess.run(command, capture_output=True, check=True).stdout


def decode(video: str, frame: int) -> list[Array]:
    """A frame's planes of Y, U and V. The last two have half the size."""
    stream = written_by_ffmpeg(video, frame, "-pix_fmt yuv420p -f yuv4mpegpipe")

    # A line such as `YUV4MPEG2 W640 H272 ...` and the line `FRAME` come before the samples.
    header, _, data = stream.split(b"\n", 2)
    width, height = (int(field[1:]) for field in header.split()[1:3])
    samples = np.frombuffer(data, np.uint8).astype(np.float32)
    luma = samples[: width * height].reshape(height, width)
    chroma = samples[width * height :].reshape(2, height // 2, width // 2)
    return [luma, chroma[0], chroma[1]]


def resized(plane: Array, shift_right: float = 0) -> Array:
    """A plane stretched to the model's size, from a box that is moved by a part of a sample."""
    # Repeating the edges gives the filter something to read beyond them.
    margin = 8
    padded = Image.fromarray(np.pad(plane, margin, "edge"))
    height, width = plane.shape
    left = margin + shift_right
    box = (left, margin, left + width, margin + height)
    return np.asarray(padded.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))


def from_planes(video: str, frame: int) -> Array:
    """A frame of untagged, limited-range video as RGB from 0 to 1, which is never rounded."""
    stored_y, stored_u, stored_v = decode(video, frame)
    y = (resized(stored_y) - 16) / 219
    # Chroma lies on the left pixel of each pair, which is a quarter of a sample from the middle.
    u = (resized(stored_u, 0.25) - 128) / 224
    v = (resized(stored_v, 0.25) - 128) / 224

    red_share, blue_share = BT709 if stored_y.shape[1] >= HD_WIDTH else BT601
    red = y + 2 * (1 - red_share) * v
    blue = y + 2 * (1 - blue_share) * u
    green = (y - red_share * red - blue_share * blue) / (1 - red_share - blue_share)
    return np.asarray(np.clip(np.dstack([red, green, blue]), 0, 1), np.float32)


def rounded(video: str, frame: int) -> Array:
    return np.asarray(np.round(from_planes(video, frame) * 255) / 255, np.float32)


def from_rgb24(video: str, frame: int) -> Array:
    image = Image.open(io.BytesIO(written_by_ffmpeg(video, frame, "-pix_fmt rgb24 -c:v ppm -f image2pipe")))
    return np.asarray(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) / 255, np.float32)


WAYS = {"floats": from_planes, "rounded": rounded, "usual": from_rgb24}


def for_model(rgb: Array) -> Array:
    """A picture as the model takes it, with ImageNet's normalising."""
    normalised = np.asarray((rgb - IMAGENET_MEAN) / IMAGENET_STD, np.float32)
    return normalised.transpose(2, 0, 1)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--pictures", choices=WAYS, default="floats")
    parser.add_argument("weights", choices=["pretrained", "random"])
    parser.add_argument("model")
    parser.add_argument("video")
    parser.add_argument("frames", type=int, nargs="+")
    arguments = parser.parse_args()

    weights = pretrained_weights() if arguments.weights == "pretrained" else random_weights()
    export(weights, arguments.model)
    pictures = [for_model(WAYS[arguments.pictures](arguments.video, frame)) for frame in arguments.frames]
    print(json.dumps([forward(weights, image).tolist() for image in pictures]))


if __name__ == "__main__":
    main()
