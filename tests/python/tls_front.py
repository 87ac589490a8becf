"""Puts TLS in front of a server on loopback, and prints its own port.

All that clients send inside TLS is added to a file, which shows what a false server would have learnt.
"""

import argparse
import asyncio
import contextlib
import ssl
from pathlib import Path

LOOPBACK = "127.0.0.1"


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter, record: Path | None) -> None:
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while data := await source.read(1 << 16):
            if record:
                with record.open("ab") as file:
                    file.write(data)
            sink.write(data)
            await sink.drain()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int, help="0 takes a free one")
    parser.add_argument("name", help="NAME.pem and NAME.key are read, and NAME.heard is written")
    parser.add_argument("server_port", type=int)
    args = parser.parse_args()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{args.name}.pem", f"{args.name}.key")
    record = Path(f"{args.name}.heard")
    record.touch()

    async def serve(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(to_client):
            # A server that takes one client is not used up by one that only shakes hands.
            first_byte = await from_client.read(1)
            if not first_byte:
                return
            from_server, to_server = await asyncio.open_connection(LOOPBACK, args.server_port)
            to_server.write(first_byte)
            await asyncio.gather(copy(from_client, to_server, record), copy(from_server, to_client, None))

    server = await asyncio.start_server(serve, LOOPBACK, args.port, ssl=context)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
