"""Serves a folder with pyftpdlib or aioquic: key_servers.py ftp|h3 FOLDER PORT."""

import asyncio
import sys
from pathlib import Path

from aioquic.asyncio import QuicConnectionProtocol, serve
from aioquic.h3.connection import H3_ALPN, H3Connection
from aioquic.h3.events import HeadersReceived
from aioquic.quic.configuration import QuicConfiguration
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

KIND, FOLDER, PORT = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])


class Files(QuicConnectionProtocol):
    http = None

    def quic_event_received(self, event):
        self.http = self.http or H3Connection(self._quic)
        for request in self.http.handle_event(event):
            if isinstance(request, HeadersReceived):
                self.answer(request.stream_id, dict(request.headers)[b":path"].decode())

    def answer(self, stream, path):
        if path.startswith("/endless/"):
            # A HEADERS frame that claims a gigabyte.
            self._quic.send_stream_data(stream, b"\x01\xbf\xff\xff\xff" + bytes(20_000_000))
        else:
            self.http.send_headers(stream, [(b":status", b"200")])
            self.http.send_data(stream, (FOLDER / Path(path).name).read_bytes(), end_stream=True)


async def http3():
    configuration = QuicConfiguration(is_client=False, alpn_protocols=H3_ALPN)
    configuration.load_cert_chain("tls.pem", "tls.key")
    await serve("127.0.0.1", PORT, configuration=configuration, create_protocol=Files)
    print("ready", file=sys.stderr, flush=True)
    await asyncio.Future()


if KIND == "h3":
    asyncio.run(http3())
else:
    FTPHandler.authorizer = DummyAuthorizer()
    FTPHandler.authorizer.add_anonymous(str(FOLDER))
    server = FTPServer(("127.0.0.1", PORT), FTPHandler)
    print("ready", file=sys.stderr, flush=True)
    server.serve_forever()
