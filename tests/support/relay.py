"""A relay in front of a server on loopback, which can be made slow or made to break off."""

import math
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 100
    received = 0
    """Bytes from the server, over all connections."""
    bytes_a_second = math.inf
    """For each connection."""
    breaks_at = math.inf
    """Once it has received so many, it ends each connection that brings more."""


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with socket.create_connection(relay.target) as server, suppress(OSError):
            threading.Thread(target=self.send_on, args=(server,), daemon=True).start()
            while (chunk := server.recv(2**14)) and relay.received < relay.breaks_at:
                relay.received += len(chunk)
                self.request.sendall(chunk)
                time.sleep(len(chunk) / relay.bytes_a_second)

    def send_on(self, server):
        with suppress(OSError):
            while chunk := self.request.recv(2**16):
                server.sendall(chunk)
            server.shutdown(socket.SHUT_WR)


@contextmanager
def relayed(url):
    """Yields the relay, and the URL that leads through it."""
    parts = urlsplit(url)
    with Relay(("127.0.0.1", 0), _Connection) as relay:
        relay.target = parts.hostname, parts.port
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay, parts._replace(netloc=f"127.0.0.1:{relay.server_address[1]}").geturl()
        finally:
            relay.shutdown()
