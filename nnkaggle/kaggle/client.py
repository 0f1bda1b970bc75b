"""Kaggle's official client, made quiet and bounded in time. No other module talks to Kaggle.

Its one-call helpers wait without limit, print, and hide a failed upload, so we make its requests one by one.
"""

import base64
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nnkaggle.deadline import within
from nnkaggle.errors import ServiceError, needs_extra
from nnkaggle.kaggle.names import page
from nnkaggle.listener import Listener

TIMEOUT = 30.0  # seconds for a request, or for a block of a transfer
BLOCK = 2**18
MOST_PAGES = 50
SIGN_IN = (
    "Run `kaggle auth login`, or make a token at https://www.kaggle.com/settings/api and put it in KAGGLE_API_TOKEN "
    "or ~/.kaggle/access_token."
)

_ONE_AT_A_TIME = threading.Lock()  # signing in swaps the process's streams

Status = Literal["unconfirmed", "pending", "complete", "error"]  # the first is ours: no answer came


class Failed(ServiceError):
    """A request that went wrong. `reason` is the message without its advice."""

    def __init__(self, reason: str, step: str = "", status: int = 0) -> None:
        super().__init__(f"{reason} {step}".strip())
        self.reason, self.status = reason, status

    @property
    def refused(self) -> bool:
        """Kaggle said no. Otherwise the request may have had its effect."""
        return 400 <= self.status < 500 and self.status != 408


class Listed(NamedTuple):
    """A submission as Kaggle shows it."""

    ref: int
    status: Status
    public_score: float | None
    error: str
    file_name: str
    message: str


class Kaggle:
    """Signed in, for one competition."""

    def __init__(self, slug: str, listener: Listener) -> None:
        self.slug, self.listener = slug, listener
        self.secrets: list[str] = []
        with _ONE_AT_A_TIME, _hushed() as printed, needs_extra("kaggle"):
            api = self._bounded("sign in", _sign_in)
        for line in dict.fromkeys(printed.getvalue().splitlines()):
            if line.startswith("Warning: Your Kaggle API key is readable"):
                listener.notice(line)
        if api is None:
            raise ServiceError(f"Found no Kaggle credentials that are valid. {SIGN_IN}")
        user, key, token = (str(api.config_values.get(name) or "") for name in ("username", "key", "token"))
        basic = key and base64.b64encode(f"{user}:{key}".encode(errors="replace")).decode()
        self.secrets = [secret for secret in (basic, token, key) if secret]
        self.service = api.build_kaggle_client().competitions.competition_api_client

    def competition(self) -> Any:
        return self._call("look up the competition", "get_competition", competition_name=self.slug)

    def allowance(self) -> Any:
        return self._call("read the allowance", "get_submission_limits", competition_name=self.slug)

    def submissions(self) -> list[Listed]:
        """The team's, newest first."""
        found, token = list[Listed](), ""
        for _ in range(MOST_PAGES):
            reply = self._call(
                "list the submissions", "list_submissions", competition_name=self.slug, page_size=100, page_token=token
            )
            found += map(self._listed, reply.submissions or [])
            if not (token := reply.next_page_token):
                break
        return found

    def submission(self, ref: int) -> Listed | None:
        """None while Kaggle does not know it yet."""
        try:
            return self._listed(self._call("read the score", "get_submission", ref=ref))
        except Failed as fault:
            if fault.status == 404:
                return None
            raise

    def download(self) -> Iterator[bytes]:
        response = self._call("download the files", "download_data_files", competition_name=self.slug)
        blocks, done = response.iter_content(BLOCK), 0
        size = self._bounded("download the files", lambda: int(response.headers.get("Content-Length", 0)))
        while block := self._bounded("download the files", lambda: next(blocks, b"")):
            yield block
            done += len(block)
            self.listener.progress("Downloading", done / max(size, done + BLOCK))
        self.listener.progress("Downloading", 1)

    def upload(self, path: Path, name: str) -> str:
        """The token that `create` takes. An upload alone spends nothing."""
        import requests

        stat = path.stat()
        slot = self._call(
            "upload the file", "start_submission_upload", competition_name=self.slug, file_name=name,
            content_length=stat.st_size, last_modified_epoch_seconds=int(stat.st_mtime),
        )  # fmt: skip

        def put() -> None:
            with path.open("rb") as file:
                response = requests.put(slot.create_url, data=file, timeout=TIMEOUT)
            if response.status_code not in (200, 201):
                raise requests.HTTPError(response=response)

        self._bounded("upload the file", put, blocks=1 + stat.st_size // BLOCK, advise=False)
        return str(slot.token)

    def create(self, token: str, message: str) -> int:
        """Spends a submission, so it is never retried."""
        reply = self._call(
            "submit", "create_submission", competition_name=self.slug, blob_file_tokens=token,
            submission_description=message,
        )  # fmt: skip
        if not reply.ref:
            raise Failed(f"Kaggle gave the submission no number: {self._clean(reply.message) or 'no reason'}.")
        return int(reply.ref)

    def _call(self, action: str, route: str, **fields: object) -> Any:
        from kagglesdk.competitions.types import competition_api_service as types

        request = getattr(types, f"Api{route.title().replace('_', '')}Request")()
        for name, value in fields.items():
            setattr(request, name, value)
        return self._bounded(action, lambda: getattr(self.service, route)(request))

    def _bounded[T](self, action: str, work: Callable[[], T], blocks: int = 1, advise: bool = True) -> T:
        try:
            return within(TIMEOUT * blocks, work)
        except ModuleNotFoundError:
            raise
        except Exception as fault:
            response = getattr(fault, "response", None)
            if response is not None:
                raise self._refusal(action, response, advise) from None
            local = getattr(fault, "filename", None)
            step = "Check ~/.kaggle, or set KAGGLE_CONFIG_DIR." if local else "Check the network, and try again."
            raise Failed(f"Could not {action}: {_cause(fault)}.", step) from None

    def _refusal(self, action: str, response: Any, advise: bool) -> Failed:
        status, reason = response.status_code, response.reason
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            body = response.json()
            body = body.get("error", body)
            status = int(body["code"]) if response.ok else status
            # Until we are signed in, we do not know which words of a reply are secret.
            reason = body["message"] if self.secrets else reason
        steps = {
            400: f"See {page(self.slug, 'submissions')} for what the competition takes, and when.",
            401: f"The credentials are wrong or have expired. {SIGN_IN}",
            403: f"Check the slug, and accept the rules at {page(self.slug, 'rules')}; only the website can do that.",
            404: f"Check that {self.slug} is the name after /competitions/ in the competition's URL.",
            429: "Wait a few minutes, and try again.",
        }
        step = steps.get(status if advise else 0, "Try again later.")
        return Failed(f"Could not {action}. Kaggle says: {self._clean(reason)} (HTTP {status}).", step, status)

    def _clean(self, text: object) -> str:
        """Kaggle's words on one short line, without any credential that they echo."""
        words = str(text or "")
        for secret in self.secrets:
            words = words.replace(secret, "***")
        return " ".join(words.split())[:500].rstrip(".")

    def _listed(self, reply: Any) -> Listed:
        score = None
        with suppress(ValueError):
            score = float(reply.public_score)
        error = self._clean(reply.error_description)
        return Listed(reply.ref, reply.status.name.lower(), score, error, reply.file_name, reply.description)


def _sign_in() -> Any:
    from kaggle import KaggleApi

    api = KaggleApi()
    api.args = [flag for flag in api.args if flag != "--verbose"]  # if the caller imported it first
    api.already_printed_version_warning = True
    try:
        api.authenticate()
    except SystemExit:
        return None
    return api


@contextmanager
def _hushed() -> Iterator[io.StringIO]:
    """Without credentials the client prints help and calls exit(), which closes stdin. VERBOSE dumps its requests."""
    hidden = {name: os.environ.pop(name) for name in ("VERBOSE", "VERBOSE_OUTPUT") if name in os.environ}
    streams, printed = (sys.stdin, sys.stdout), io.StringIO()
    sys.stdin, sys.stdout = io.StringIO(), printed
    try:
        yield printed
    finally:
        sys.stdin, sys.stdout = streams
        os.environ.update(hidden)


def _cause(fault: BaseException) -> str:
    """From the innermost error. The text of the others can hold a signed address, a header or a proxy's password."""
    kind = type(fault).__name__
    while inner := fault.__cause__ or fault.__context__:
        fault = inner
    if isinstance(fault, TimeoutError):
        return f"Kaggle did not answer within {TIMEOUT:g} seconds"
    return getattr(fault, "strerror", None) or f"the reply was missing, cut short or garbled ({kind})"
