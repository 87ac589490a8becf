"""Holds each head to its makers' own post-processing of a real export, with random weights.

makers.py SYNCVIEW FAMILY

It works in the current folder. The makers' code is given the raw outputs of syncview's own run, so
that a difference cannot come from how the picture was resized.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

# These are read when the makers' packages are imported.
os.environ.update(
    YOLO_OFFLINE="1",
    YOLO_AUTOINSTALL="0",
    YOLO_CONFIG_DIR=os.getcwd(),
    YOLO_VERBOSE="0",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
)

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

SYNCVIEW, FAMILY = sys.argv[1:]
WIDTH, HEIGHT = 320, 200
# The models' pictures are square.
SIDE = 128
FRAME = cv2.resize(np.random.default_rng(1).integers(0, 256, (10, 16, 3), dtype=np.uint8), (WIDTH, HEIGHT))

# A box's fields, under the keys of syncview's JSON.
Box = dict[str, Any]


def infer(model: str, *options: str) -> dict[str, Any]:
    command = [SYNCVIEW, "infer", "frame.png", "--model", model, "--backend", "cpu", "-o", "-", *options]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["results"])


def raw_outputs(model: str, *options: str) -> dict[str, Any]:
    outputs = infer(model, *options)
    return {name: torch.from_numpy(np.array(it["values"], it["dtype"])) for name, it in outputs.items()}


def enliven(model: torch.nn.Module) -> None:
    """Fits the normalising layers to the frame. As they begin, every place gives the same output."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.train()
            # Larger gains grow from layer to layer, until all scores are 0 or 1.
            torch.nn.init.constant_(layer.weight, 0.3)
    frame = torch.from_numpy(FRAME[..., ::-1] / 255).float().permute(2, 0, 1)[None]
    bar = (WIDTH - HEIGHT) // 2
    pictures = [frame, torch.nn.functional.pad(frame, (0, 0, bar, bar))]
    with torch.no_grad():
        model(torch.cat([torch.nn.functional.interpolate(it, SIDE, mode="bilinear") for it in pictures]))
    model.eval()


def boxes_of(**fields: torch.Tensor | None) -> list[Box]:
    """Turns an array for each field into the fields of each box that lies in the frame."""
    arrays = {key.rstrip("_"): np.asarray(value) for key, value in fields.items() if value is not None}
    arrays["box"] = arrays["box"].clip(0, [WIDTH, HEIGHT] * 2)
    boxes = [dict(zip(arrays, values, strict=True)) for values in zip(*arrays.values(), strict=True)]
    return [box for box in boxes if (box["box"][:2] < box["box"][2:]).all()]


def decode(mask: dict[str, list[int]]) -> NDArray[np.bool_]:
    counts = mask["counts"]
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(mask["size"], order="F")


def differences(found: Box, expected: Box) -> list[str]:
    """The keys in which two boxes differ."""

    def agrees(key: str) -> bool:
        if key == "mask":
            # Pixels whose value is all but zero may fall either way. Within half a cell of the
            # letterbox's bars, Ultralytics' two ways of enlarging a mask differ from each other.
            wrong = (decode(found[key]) != expected[key])[5:-5]
            return bool(wrong.sum() <= 2 + 0.001 * expected[key].sum())
        if key == "corners":
            gaps = np.linalg.norm(np.array(found[key])[:, None] - expected[key], axis=2)
            return bool(gaps.min(axis=0).max() < 0.02)
        return bool(np.allclose(found[key], expected[key], rtol=1e-4, atol=0 if key == "score" else 0.011))

    return [key for key in expected if not agrees(key)]


def compare(model: str, makers: Callable[[float], list[Box]], *options: str) -> None:
    """`makers` gives their boxes for a threshold."""
    scores = sorted({float(box["score"]) for box in makers(1e-7)}, reverse=True)[:25]
    threshold = (scores[-1] + scores[-2]) / 2
    expected = makers(threshold)
    found = infer(model, "--threshold", repr(threshold), *options)["detections"]
    if "mask" in expected[0]:
        # Ultralytics leaves out a box whose mask is empty.
        expected = [box for box in expected if box["mask"].any()]
        found = [box for box in found if decode(box["mask"]).any()]

    assert len(found) == len(expected) >= 3, (model, len(found), len(expected))
    for box in expected:
        nearest = min((differences(other, box) for other in found), key=len)
        assert not nearest, (model, nearest, box)
    print(f"{model}: {len(found)} boxes agree in {', '.join(expected[0])}")


def check_yolo(design: str, **arguments: bool) -> None:
    import ultralytics

    kind = ultralytics.RTDETR if "rtdetr" in design else ultralytics.YOLO
    source = kind(f"{design}.yaml")
    for layer in source.model.model[-1].modules():
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(layer.weight, std=0.03)
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            torch.nn.init.normal_(layer.weight, std=0.5)
            if layer.out_channels == 4 * 16:
                # Each side of a box is one of 16 distances. The near ones keep it inside the frame.
                layer.bias.data = -(torch.arange(4 * 16.0) % 16)
    enliven(source.model)
    exported = source.export(format="onnx", imgsz=SIDE, simplify=False, conf=1e-7, **arguments)
    name = "-".join([design, *(f"{key}={value}" for key, value in arguments.items())]) + ".onnx"
    Path(exported).rename(name)

    options = ["--size", f"{SIDE}x{SIDE}", "--fit", "stretch" if "rtdetr" in design else "letterbox"]
    outputs = list(raw_outputs(name, *options).values())
    if source.task == "classify":
        best = infer(name, "--top", "1", *options)["classes"][0]
        assert (best["class"], np.float32(best["score"])) == (outputs[0].argmax(), outputs[0].max().numpy())
        return

    loaded = ultralytics.YOLO(name, task=source.task)
    predictor = source.task_map[source.task]["predictor"]
    loaded.predict(FRAME, predictor=predictor, imgsz=SIDE, iou=0.45, retina_masks=True, save=False)

    def makers(threshold: float) -> list[Box]:
        loaded.predictor.args.conf = threshold
        copies = [output.clone() for output in outputs]
        batch = torch.zeros(1, 3, SIDE, SIDE)
        [result] = loaded.predictor.postprocess(copies if len(copies) > 1 else copies[0], batch, [FRAME])
        boxes = result.boxes if result.obb is None else result.obb
        return boxes_of(
            box=boxes.xyxy,
            class_=boxes.cls,
            score=boxes.conf,
            corners=None if result.obb is None else result.obb.xyxyxyxy,
            keypoints=None if result.keypoints is None else result.keypoints.data,
            mask=None if result.masks is None else result.masks.data.bool(),
        )

    compare(name, makers, *options)


def check_ultralytics() -> None:
    for task in ["", "-pose", "-seg", "-obb"]:
        check_yolo(f"yolo11n{task}")
        check_yolo(f"yolo11n{task}", nms=True)
        check_yolo(f"yolo26n{task}", nms=False)
    check_yolo("yolo11n-seg", dynamic=True)
    check_yolo("yolo11n-cls")
    check_yolo("yolov8n-rtdetr")


def export(model: torch.nn.Module, picture: object, name: str, outputs: list[str]) -> None:
    torch.onnx.export(model, (picture,), name, output_names=outputs, opset_version=17, dynamo=False)


def check_transformers() -> None:
    import transformers

    backbone = transformers.RTDetrResNetConfig(depths=[1] * 4, hidden_sizes=[16, 32, 64, 128], out_indices=[2, 3, 4])
    config = transformers.RTDetrConfig(
        backbone_config=backbone, encoder_in_channels=[32, 64, 128], decoder_layers=1, num_queries=50, num_labels=80
    )
    config.to_json_file("config.json")
    model = transformers.RTDetrForObjectDetection(config)
    enliven(model)
    export(model, torch.rand(1, 3, SIDE, SIDE), "rt-detr.onnx", ["logits", "pred_boxes"])
    outputs = SimpleNamespace(**raw_outputs("rt-detr.onnx", "--fit", "stretch"))

    def makers(threshold: float) -> list[Box]:
        processor = transformers.RTDetrImageProcessor()
        [result] = processor.post_process_object_detection(outputs, threshold, [(HEIGHT, WIDTH)])
        return boxes_of(box=result["boxes"], class_=result["labels"], score=result["scores"])

    compare("rt-detr.onnx", makers, "--fit", "stretch", "--class-names", "config.json")


def check_torchvision() -> None:
    from torchvision.models import detection

    layers = [torch.nn.Conv2d(3, 16, 8, 8), torch.nn.BatchNorm2d(16)]
    backbone: Any = torch.nn.Sequential(*layers)
    backbone.out_channels = 16
    anchors = detection.anchor_utils.AnchorGenerator(((24, 48),), ((0.5, 1.0),))
    for design, more in [("FasterRCNN", []), ("MaskRCNN", ["masks"]), ("KeypointRCNN", ["keypoints", "rest"])]:
        model = getattr(detection, design)(
            backbone, 3, min_size=SIDE, max_size=SIDE, rpn_anchor_generator=anchors, box_detections_per_img=8
        )
        name = f"{design}.onnx"
        export(model.eval(), [torch.rand(3, SIDE, SIDE)], name, ["boxes", "labels", "scores", *more])
        outputs = raw_outputs(name, "--fit", "stretch")

        def makers(threshold: float, outputs: dict[str, Any] = outputs) -> list[Box]:
            kept = {key: value[outputs["scores"] > threshold] for key, value in outputs.items()}
            sizes = [SIDE, SIDE], [HEIGHT, WIDTH]
            masks, keypoints = kept.get("masks"), kept.get("keypoints")
            if masks is not None:
                masks = torch.nn.functional.interpolate(masks, sizes[1], mode="bilinear")[:, 0] > 0.5
            if keypoints is not None:
                keypoints = detection.transform.resize_keypoints(keypoints, *sizes)
            boxes = detection.transform.resize_boxes(kept["boxes"], *sizes)
            return boxes_of(box=boxes, class_=kept["labels"], score=kept["scores"], mask=masks, keypoints=keypoints)

        compare(name, makers, "--fit", "stretch")


if __name__ == "__main__":
    torch.manual_seed(1)
    cv2.imwrite("frame.png", FRAME)
    {"ultralytics": check_ultralytics, "transformers": check_transformers, "torchvision": check_torchvision}[FAMILY]()
