"""The tensor benchmark as it is usually done with OpenCV: frames taken in step, letterboxed to 640x640 RGB floats."""

import sys

import cv2


def main() -> None:
    videos, sets = [cv2.VideoCapture(path) for path in sys.argv[1:]], 0
    while all(video.grab() for video in videos):
        small = [cv2.resize(video.retrieve()[1], (640, 360)) for video in videos]
        padded = [cv2.copyMakeBorder(frame, 140, 140, 0, 0, cv2.BORDER_CONSTANT) for frame in small]
        cv2.dnn.blobFromImages(padded, 1 / 255, swapRB=True)
        sets += 1
    if sets != 90:
        sys.exit(f"OpenCV read {sets} frames of 90")


if __name__ == "__main__":
    main()
