"""An HTTP server on loopback, and a client in another process that keeps it busy."""

import asyncio
import os
import socket
import sys

CONNECTIONS, REQUESTS = 16, int(sys.argv[1])
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 512\r\n\r\n" + b"x" * 512


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    for _ in range(REQUESTS):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(ANSWER)
    writer.close()
    finished.release()


async def run_server(listener: socket.socket) -> None:
    async with await asyncio.start_server(serve, sock=listener):
        for _ in range(CONNECTIONS):
            await finished.acquire()


async def ask(port: int) -> int:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    received = 0
    for _ in range(REQUESTS):
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        received += len(await reader.readexactly(len(ANSWER)))
    writer.close()
    return received


async def run_client(port: int) -> None:
    print(sum(await asyncio.gather(*(ask(port) for _ in range(CONNECTIONS)))), flush=True)


finished = asyncio.Semaphore(0)
with socket.create_server(("127.0.0.1", 0)) as listener:
    if os.fork():
        asyncio.run(run_server(listener))
        os.wait()
    else:
        asyncio.run(run_client(listener.getsockname()[1]))
