"""Many keep-alive clients against a server on loopback."""

import asyncio
import random
import re
import time


def throughput(port, target, key, clients, seconds):
    """Answers a second, and how many were not 200. `target` makes a path from a random generator."""
    counts = {"ok": 0, "errors": 0}

    async def client(rng, until):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < until:
            writer.write(
                f"GET {target(rng)} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\r\n".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            counts["ok" if head.startswith(b"HTTP/1.1 200") else "errors"] += 1
        writer.close()

    async def everyone():
        until = time.monotonic() + seconds
        await asyncio.gather(*(client(random.Random(number), until) for number in range(clients)))

    asyncio.run(everyone())
    return counts["ok"] / seconds, counts["errors"]
