"""Usage: python -m bench.server DATA ROUNDS paged|single

Serves the rendered pages ROUNDS times over as one initial load, in pages or as a single response.
Prints its port, and stops when its standard input closes. It keeps no state, so every client
finds an extractor that nobody has subscribed to.
"""

import json
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from bench.pages import ENTITY_SET, METADATA_FILE, PAGE_HEAD, PAGE_TAIL, SERVICE, page_files

TOKEN = "D20260101120000_000001000"
# Every document number starts with these digits. Each further round has others in their place.
KEY_START = b'"VBELN":"00'


class Server(ThreadingHTTPServer):
    def __init__(self, data: Path, rounds: int, single: bool) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.metadata = (data / METADATA_FILE).read_bytes()
        pages = [(file, round_) for round_ in range(rounds) for file in page_files(data)]
        self.responses = [pages] if single else [[page] for page in pages]
        self.entity_url = f"http://127.0.0.1:{self.server_port}{SERVICE}/{ENTITY_SET}"


def rows_size(file: Path) -> int:
    return file.stat().st_size - len(PAGE_HEAD) - len(PAGE_TAIL)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        resource = unquote(url.path).removeprefix(f"{SERVICE}/")
        query = parse_qs(url.query)
        if resource == "$metadata":
            self.start(len(self.server.metadata), "application/xml")
            self.wfile.write(self.server.metadata)
        elif resource == f"SubscribedTo{ENTITY_SET}":
            self.send_json({resource: {"SubscribedFlag": False}})
        elif resource == f"DeltaLinksOf{ENTITY_SET}":
            self.send_json({"results": []})
        elif resource != ENTITY_SET:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif "!deltatoken" in query:
            self.send_json({"results": [], "__delta": self.delta_link()})
        else:
            self.send_response_number(int(query.get("$skiptoken", ["0"])[0].rpartition("_")[2]))

    def delta_link(self) -> str:
        return f"{self.server.entity_url}?$format=json&!deltatoken='{TOKEN}'"

    def start(self, length: int, content_type: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(length))
        if "odata.track-changes" in self.headers.get("Prefer", ""):
            self.send_header("Preference-Applied", "odata.track-changes")
        self.end_headers()

    def send_json(self, content: object) -> None:
        body = json.dumps({"d": content}).encode()
        self.start(len(body))
        self.wfile.write(body)

    def send_response_number(self, number: int) -> None:
        if number + 1 < len(self.server.responses):
            link = f"{self.server.entity_url}?$format=json&$skiptoken={TOKEN}_{number + 1:010}"
            tail = f'],"__next":"{link}"}}}}'.encode()
        else:
            tail = f'],"__delta":"{self.delta_link()}"}}}}'.encode()
        pages = self.server.responses[number]
        commas = len(pages) - 1
        self.start(len(PAGE_HEAD) + sum(rows_size(file) for file, _ in pages) + commas + len(tail))
        for index, (file, round_) in enumerate(pages):
            self.wfile.write(b"," if index else PAGE_HEAD)
            self.send_rows(file, round_)
        self.wfile.write(tail)

    def send_rows(self, file: Path, round_: int) -> None:
        with file.open("rb") as page:
            if round_ == 0:
                self.connection.sendfile(page, len(PAGE_HEAD), rows_size(file))
            else:
                page.seek(len(PAGE_HEAD))
                rows = page.read(rows_size(file))
                self.wfile.write(rows.replace(KEY_START, b"%s%02d" % (KEY_START[:-2], round_)))

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only errors are logged."""


def main(data: str, rounds: str, shape: str) -> None:
    server = Server(Path(data), int(rounds), shape == "single")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
