"""The tensor benchmark as it is usually done with OpenCV: frames taken in step, letterboxed to 640x640 RGB floats.

Usage: bench_opencv.py VIDEO...
"""

import sys

import cv2

WIDTH = 640
# A 16:9 picture of that width, and the black bars above and below that make it square.
PICTURE_HEIGHT = 360
BAR_HEIGHT = 140
# The clip that bench.sh makes has 3 seconds at 30 frames a second.
EXPECTED_FRAME_COUNT = 90


def main() -> None:
    videos = [cv2.VideoCapture(path) for path in sys.argv[1:]]

    frame_count = 0
    while all(video.grab() for video in videos):
        # `retrieve` returns a success flag and then the frame.
        scaled = [cv2.resize(video.retrieve()[1], (WIDTH, PICTURE_HEIGHT)) for video in videos]
        padded = [cv2.copyMakeBorder(frame, BAR_HEIGHT, BAR_HEIGHT, 0, 0, cv2.BORDER_CONSTANT) for frame in scaled]
        cv2.dnn.blobFromImages(padded, 1 / 255, swapRB=True)
        frame_count += 1

    # OpenCV reports a failure as the end of the video, which would pass for a fast run.
    if frame_count != EXPECTED_FRAME_COUNT:
        sys.exit(f"OpenCV read {frame_count} frames of {EXPECTED_FRAME_COUNT}")


if __name__ == "__main__":
    main()
