"""An RTSP camera on loopback, which prints its port.

It takes a frame every 40 ms by the wall clock. Each frame shows how many such intervals have passed
since 1970, modulo 4000, so all cameras show the same number at the same moment.
"""

import argparse
import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

LOOPBACK = "127.0.0.1"

# A frame is a grid of cells that spell its number plus one in binary, so black is no number.
COLUMNS = 4
ROWS = 3
NUMBER_COUNT = 4000
BLACK = 16
WHITE = 235
NO_COLOUR = b"\x80"

SAMPLE_RATE = 8000
# A millisecond of a loud square wave, in A-law.
TONE = b"\xb0" * 4 + b"\x30" * 4


@dataclass(frozen=True)
class Mode:
    width: int
    height: int
    interval_ms: int
    has_sound: bool


def in_background(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def take_frames(pipeline: Gst.Element, mode: Mode) -> None:
    """Pushes I420 frames into a client's pipeline until that stops."""
    row_of_pixel = np.arange(mode.height)[:, None] * ROWS // mode.height
    column_of_pixel = np.arange(mode.width) * COLUMNS // mode.width
    cell_of_pixel = row_of_pixel * COLUMNS + column_of_pixel
    chroma = NO_COLOUR * (mode.width * mode.height // 2)
    interval_ns = mode.interval_ms * 1_000_000

    # The pipeline has no running time until it plays.
    source = pipeline.get_by_name("source")
    while source.get_state(0)[1] != Gst.State.PLAYING:
        time.sleep(0.005)
    started_ns = pipeline_start_ns(source)

    while True:
        number = time.time_ns() // interval_ns + 1
        taken_ns = number * interval_ns
        time.sleep(max(0, taken_ns - time.time_ns()) / 1e9)

        bits = (number % NUMBER_COUNT + 1) >> np.arange(ROWS * COLUMNS) & 1
        luma = np.where(bits, WHITE, BLACK).astype(np.uint8)[cell_of_pixel]
        frame = Gst.Buffer.new_wrapped(luma.tobytes() + chroma)
        frame.pts = taken_ns - started_ns
        frame.duration = interval_ns
        if source.emit("push-buffer", frame) != Gst.FlowReturn.OK:
            return
        if mode.has_sound:
            sound = Gst.Buffer.new_wrapped(TONE * mode.interval_ms)
            sound.pts = taken_ns - started_ns
            sound.duration = interval_ns
            pipeline.get_by_name("microphone").emit("push-buffer", sound)


def pipeline_start_ns(element: Gst.Element) -> int:
    """The wall clock's time when the element's running time was 0."""
    # A busy machine can hold this thread up between reading the two clocks, which would put all
    # capture times out. That can only make an estimate too late, so the earliest is the best.
    estimates = []
    for _ in range(5):
        running_ns = int(element.get_current_running_time())
        estimates.append(time.time_ns() - running_ns)
    return min(estimates)


def relay(source: socket.socket, sink: socket.socket, delay_seconds: float) -> None:
    """Passes on what one socket receives to another, after a delay."""
    # Each piece of data with the time at which it is due. Empty data is the end.
    pieces: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def send_when_due() -> None:
        with contextlib.suppress(OSError):
            while True:
                due, data = pieces.get()
                if not data:
                    break
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    in_background(send_when_due)
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            pieces.put((time.monotonic() + delay_seconds, data))
    pieces.put((0, b""))


def start_delaying_proxy(server_port: int, delay_seconds: float) -> int:
    """Returns another port, on which what the server sends comes later."""
    listener = socket.create_server((LOOPBACK, 0))

    def serve() -> None:
        while True:
            client, _ = listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = socket.create_connection((LOOPBACK, server_port))
            in_background(relay, client, server, 0)
            in_background(relay, server, client, delay_seconds)

    in_background(serve)
    return int(listener.getsockname()[1])


def report_capture_times(_: object, element: Gst.Element) -> None:
    """Makes sender reports say when a frame was taken, and not when it was sent."""
    if element.find_property("rtcp-sync-send-time"):
        element.set_property("rtcp-sync-send-time", False)


def make_factory(mode: Mode) -> GstRtspServer.RTSPMediaFactory:
    """What makes a pipeline for each client."""
    size = f"width={mode.width},height={mode.height}"
    caps = f"video/x-raw,format=I420,{size},framerate=1000/{mode.interval_ms}"
    source = f"appsrc name=source is-live=1 format=time caps={caps}"
    encoder = "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 threads=1"

    def on_new_client(_: object, media: GstRtspServer.RTSPMedia) -> None:
        pipeline = media.get_element()
        pipeline.get_parent().connect("element-added", report_capture_times)
        in_background(take_frames, pipeline, mode)

    factory = GstRtspServer.RTSPMediaFactory()
    microphone = f"appsrc name=microphone is-live=1 format=time caps=audio/x-alaw,rate={SAMPLE_RATE},channels=1"
    tone = f"{microphone} ! rtppcmapay name=pay1" if mode.has_sound else ""
    factory.set_launch(f"( {source} ! {encoder} ! rtph264pay name=pay0 {tone} )")
    factory.connect("media-configure", on_new_client)
    return factory


def require_password(
    server: GstRtspServer.RTSPServer,
    factory: GstRtspServer.RTSPMediaFactory,
    password: str,
) -> None:
    """Lets only the user "admin" with this password watch."""
    permissions = GstRtspServer.RTSPPermissions()
    permissions.add_permission_for_role("user", "media.factory.access", True)
    permissions.add_permission_for_role("user", "media.factory.construct", True)
    factory.set_permissions(permissions)

    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "user")
    authentication = GstRtspServer.RTSPAuth()
    authentication.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", password), token)
    server.set_auth(authentication)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", help="0 takes a free one")
    parser.add_argument("--size", type=int, nargs=2, default=[128, 72], help="width and height")
    parser.add_argument("--delay", type=float, default=0, help="on the way, in seconds")
    parser.add_argument("--interval", type=int, default=40, help="between frames, in milliseconds")
    parser.add_argument("--sound", action="store_true", help="send a steady tone too")
    parser.add_argument("--password")
    args = parser.parse_args()

    Gst.init(None)
    width, height = args.size
    factory = make_factory(Mode(width, height, args.interval, args.sound))
    server = GstRtspServer.RTSPServer(address=LOOPBACK, service=args.port)
    if args.password:
        require_password(server, factory, args.password)
    server.get_mount_points().add_factory("/cam", factory)
    server.attach(None)

    port = server.get_bound_port()
    if args.delay:
        port = start_delaying_proxy(port, args.delay)
    print(port, flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
