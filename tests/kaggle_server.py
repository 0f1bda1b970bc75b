"""A stand-in for Kaggle on the loopback address, written from the source of the official client.

The client has no URL setting. In its LOCALHOST mode it calls http://localhost, so this server acts as its proxy.
It forwards nothing.
"""

import base64
import io
import json
import os
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from nnkaggle.kaggle import client
from nnkaggle.workflow import submit

USER, KEY, TOKEN = "made-up-user", "0made0up0key0123456789abcdef0000", "KGAT_made_up_token_0123456789"
BASIC = base64.b64encode(f"{USER}:{KEY}".encode()).decode()
SIGNATURE = "made-up-signature"
PAGE = 20


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def error(status, message):
    return status, {"error": {"code": status, "message": message}}


class Server(ThreadingHTTPServer):
    """`faults[route]` is a reply (status, body), "hang", "drop", "cut" or "stall", or a list of one for each request.

    In a pair ("after", fault), the request has its effect first.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.archives, self.faults = {}, {}
        self.about = {"evaluationMetric": "Categorization Accuracy", "userHasEntered": True}
        self.allowed, self.result = 5, {"status": "COMPLETE", "publicScore": "0.77511"}
        self.requests, self.uploads, self.submissions = [], [], []
        self.over = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.over.set()
        self.shutdown()
        self.server_close()

    def environment(self, home):
        proxy = f"http://127.0.0.1:{self.server_port}"
        return {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "KAGGLE_API_ENVIRONMENT": "LOCALHOST",
            "KAGGLE_USERNAME": USER,
            "KAGGLE_KEY": KEY,
            "http_proxy": proxy,
            "https_proxy": proxy,  # which this server refuses
        }

    def answer(self, route, body, authorization):
        if route == "archive.zip":
            return 200, self.archives[self.wanted]
        if route == "upload":
            self.uploads[-1]["bytes"] = body
            return (200, {}) if len(body) == self.uploads[-1]["contentLength"] else error(400, "Wrong length")
        asked = json.loads(body)
        if route == "IntrospectToken":
            return 200, {"active": asked["token"] == TOKEN, "username": USER}
        if authorization not in (f"Basic {BASIC}", f"Bearer {TOKEN}"):
            return error(401, "Unauthenticated")
        if route == "GetSubmission":
            return 200, self.shown(next(one for one in self.submissions if one["ref"] == asked["ref"]))
        slug = asked["competitionName"]
        if slug not in self.archives:
            return error(404, "No such competition")
        mine = [one for one in self.submissions if one["competitionName"] == slug]
        match route:
            case "GetCompetition":
                return 200, self.about
            case "GetSubmissionLimits":
                return 200, {"numToday": len(mine), "numTotal": len(mine), "numAllowedNow": self.allowed - len(mine)}
            case "DownloadDataFiles":
                self.wanted = slug
                return 302, f"http://localhost/storage/archive.zip?signature={SIGNATURE}"
            case "StartSubmissionUpload":
                self.uploads.append(asked)
                address = f"http://localhost/storage/upload?signature={SIGNATURE}"
                return 200, {"token": str(len(self.uploads) - 1), "createUrl": address}
            case "CreateSubmission":
                made = {"ref": 1000 + len(self.submissions), "description": asked.get("submissionDescription")}
                self.submissions.append(self.uploads[int(asked["blobFileTokens"])] | made)
                return 200, {"message": "Successfully submitted", "ref": made["ref"]}
            case "ListSubmissions":
                start = int(asked.get("pageToken") or 0)
                token = str(start + PAGE) if start + PAGE < len(mine) else ""
                return 200, {"submissions": list(map(self.shown, mine[::-1][start:][:PAGE])), "nextPageToken": token}
        return error(404, "No such route")

    def shown(self, one):
        return {key: one[key] for key in ("ref", "fileName", "description")} | self.result


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, route = self.server, urlsplit(self.path).path.rpartition("/")[2]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(route)
        fault = server.faults.get(route)
        if isinstance(fault, list):
            fault = fault.pop(0) if fault else None
        reply = fault
        if fault in (None, "cut", "stall") or fault[0] == "after":
            reply = server.answer(route, body, self.headers.get("Authorization"))
            reply = fault[1] if fault and fault[0] == "after" else reply
        if reply not in ("hang", "drop"):
            self.send(*reply, whole=fault not in ("cut", "stall"))
        if reply == "hang" or fault == "stall":
            server.over.wait()

    do_GET = do_PUT = do_POST

    def send(self, status, content, whole):
        self.send_response(status)
        if status == 302:
            self.send_header("Location", content)
            content = b""
        self.send_header("Content-Type", "application/json" if isinstance(content, dict) else "text/html")
        content = json.dumps(content).encode() if isinstance(content, dict) else content
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Kaggle-ApiVersion", "99.0.0")  # makes the client want to print a warning
        self.end_headers()
        self.wfile.write(content if whole else content[: len(content) // 2])

    def log_message(self, *_):
        pass


def allow_only(monkeypatch, *addresses):
    """Make any other look-up or connection of this process fail the test."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def allowed(address):
        if tuple(address[:2]) not in addresses:
            pytest.fail(f"tried to reach {address}")
        return address

    monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **more: look_up(*allowed(given), **more))
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: connect(self, allowed(address)))


@pytest.fixture(name="server")
def server_fixture(monkeypatch, tmp_path_factory):
    """A server, with this process and its children pointed at it, and no real credentials in sight."""
    with Server() as server:
        for name in list(os.environ):
            if name.upper().startswith(("KAGGLE_", "XDG_", "VERBOSE", "NETRC")) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        home = tmp_path_factory.getbasetemp() / "kaggle-home"  # one for all: the client fixes it when it is imported
        Path(home, ".kaggle").mkdir(parents=True, exist_ok=True)
        for name, value in server.environment(home).items():
            monkeypatch.setenv(name, value)
        allow_only(monkeypatch, ("127.0.0.1", server.server_port))
        assert pytest.importorskip("kaggle").KaggleApi.args == ["--local"]
        monkeypatch.setattr(submit, "FIRST_PAUSE", 0.01)
        monkeypatch.setattr(submit, "SEARCH_SECONDS", 0.05)
        yield server
        for path in Path(home, ".kaggle").iterdir():
            path.unlink()


@pytest.fixture(name="impatient")
def impatient_fixture(monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 1.5)
