"""An RTSP camera on loopback, which prints its port.

A frame is taken every 40 ms by the wall clock, and shows its number since 1970, modulo 4000. So all cameras agree.
"""

import argparse
import contextlib
import queue
import socket
import threading
import time

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402


def feed(pipeline: Gst.Element, width: int, height: int, interval: int) -> None:
    """Twelve cells, four across, spell the number plus one in binary."""
    source = pipeline.get_by_name("source")
    cells = np.arange(height)[:, None] * 3 // height * 4 + np.arange(width) * 4 // width
    while source.get_state(0)[1] != Gst.State.PLAYING:
        time.sleep(0.005)
    origin = time.time_ns() - source.get_current_running_time()
    while True:
        number = time.time_ns() // interval + 1
        time.sleep(max(0, number * interval - time.time_ns()) / 1e9)
        luma = (16 + 219 * ((number % 4000 + 1) >> np.arange(12) & 1)).astype(np.uint8)[cells]
        frame = Gst.Buffer.new_wrapped(luma.tobytes() + b"\x80" * (width * height // 2))
        frame.pts, frame.duration = number * interval - origin, interval
        if source.emit("push-buffer", frame) != Gst.FlowReturn.OK:
            return


def relay(source: socket.socket, sink: socket.socket, delay: float) -> None:
    waiting: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def send() -> None:
        with contextlib.suppress(OSError):
            while (next_up := waiting.get())[1]:
                time.sleep(max(0, next_up[0] - time.monotonic()))
                sink.sendall(next_up[1])
            sink.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=send, daemon=True).start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            waiting.put((time.monotonic() + delay, data))
    waiting.put((0, b""))


def delayed(port: int, delay: float) -> int:
    """Another port, on which what the server sends comes later."""
    listener = socket.create_server(("127.0.0.1", 0))

    def serve() -> None:
        while True:
            client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for ends in [(client, server, 0), (server, client, delay)]:
                threading.Thread(target=relay, args=ends, daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()
    return int(listener.getsockname()[1])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("port")
    parser.add_argument("--size", type=int, nargs=2, default=[128, 72])
    parser.add_argument("--delay", type=float, default=0)
    parser.add_argument("--interval", type=int, default=40, help="in milliseconds")
    parser.add_argument("--password")
    args = parser.parse_args()

    Gst.init(None)
    server, factory = GstRtspServer.RTSPServer(address="127.0.0.1", service=args.port), GstRtspServer.RTSPMediaFactory()
    caps = "video/x-raw,format=I420,width={},height={},framerate=1000/{}".format(*args.size, args.interval)
    encoder = "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 threads=1"
    factory.set_launch(f"( appsrc name=source is-live=1 format=time caps={caps} ! {encoder} ! rtph264pay name=pay0 )")

    def configure(_: object, media: GstRtspServer.RTSPMedia) -> None:
        def set_up(_: object, element: Gst.Element) -> None:
            # Sender reports then tell when a frame was taken, and not when it was sent.
            if element.find_property("rtcp-sync-send-time"):
                element.set_property("rtcp-sync-send-time", False)

        media.get_element().get_parent().connect("element-added", set_up)
        threading.Thread(
            target=feed, args=(media.get_element(), *args.size, args.interval * 1_000_000), daemon=True
        ).start()

    factory.connect("media-configure", configure)
    if args.password:
        token, roles = GstRtspServer.RTSPToken(), GstRtspServer.RTSPPermissions()
        token.set_string("media.factory.role", "user")
        for right in ["access", "construct"]:
            roles.add_permission_for_role("user", f"media.factory.{right}", True)
        factory.set_permissions(roles)
        server.set_auth(GstRtspServer.RTSPAuth())
        server.get_auth().add_basic(GstRtspServer.RTSPAuth.make_basic("admin", args.password), token)
    server.get_mount_points().add_factory("/cam", factory)
    server.attach(None)
    print(delayed(server.get_bound_port(), args.delay) if args.delay else server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
