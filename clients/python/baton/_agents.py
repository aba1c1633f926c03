"""Running jobs."""

from __future__ import annotations

import base64
import re
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ._entries import data_of
from ._errors import Error, Invalid, Unavailable, error_from
from ._message import Data, to_base64
from ._transport import Request, Transport, deadline_in, path

# A station may need this long to write a large agent to its disk, or to fetch a large result, in seconds.
_LARGE_TIMEOUT = 65.0

# In a name from the system, Python keeps each byte that is not UTF-8 as a lone surrogate: E9 as \udce9.
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Result:
    id: str
    state: str
    """done, failed, timed_out, cancelled or lost."""
    exit_code: int
    attempts: int
    output: bytes
    files: dict[str, bytes]
    """What it left in /out. A batch has its agents' output in order, and their files in directories."""
    tally: dict[str, int] | None = None
    """For a batch, how many agents it has in all and in each state."""
    number: int | None = None
    """For an agent of a batch, its place from 1."""
    line: str | None = None
    """For an agent of a batch, the line or the site that it was made for."""
    error: Error | None = None
    """From `Agent.results`, why it did not succeed."""


class Agent:
    """A job or a batch that has been submitted."""

    def __init__(self, transport: Transport, id: str, out_of_reach: Sequence[str] = ()) -> None:
        self.id = id
        self.out_of_reach = list(out_of_reach)
        """The sites that did not answer when a batch at every site was submitted. It waits for them."""
        self._transport = transport

    def status(self) -> dict[str, Any]:
        return dict(self._transport.get("agents", self.id))

    def log(self) -> bytes:
        """Return what the agent has written to its standard error so far."""
        return self._transport.retry(lambda _: self._log(), None)

    def _log(self) -> bytes:
        with self._transport.exchange(Request("GET", path("agents", self.id, "logs"))) as response:
            return response.read()

    def cancel(self) -> None:
        self._transport.call(Request("POST", path("agents", self.id, "cancel")))

    def set_urgency(self, urgency: int) -> None:
        self._transport.call(Request("POST", path("agents", self.id, "urgency"), {"urgency": urgency}))

    def retry(self) -> int:
        """Run again what did not succeed, under the same id, and return how many agents that is."""
        self.status()  # finds a station that answers, since a retry that is sent twice could run an agent twice
        return int(self._transport.send(Request("POST", path("agents", self.id, "retry")))["retried"])

    def results(self) -> Iterator[Result]:
        """Yield the result of each agent of a batch, in order, as they end. A failure raises nothing."""
        had = 0
        while True:
            query = {"from": had + 1, "wait": 10}
            request = Request("GET", path("agents", self.id, "results", **query), timeout=_LARGE_TIMEOUT)
            page = self._transport.call(request, deadline_in(None))
            for answer in page["results"]:
                error = error_from(answer["failure"]) if "failure" in answer else None
                line = answer.get("line", answer.get("site", ""))
                yield replace(_decode(answer), number=answer["number"], line=line, error=error)
            had += len(page["results"])
            if had >= page["total"]:
                return

    def wait(self, timeout: float | None = None) -> Result:
        """Return the result. If the agent did not succeed, raise an error that has it as `result`.

        After a timeout it raises Unavailable, and the agent goes on.
        """
        deadline = deadline_in(timeout)
        while True:
            wait = round(min(max(deadline - time.monotonic(), 0), 10), 3)
            request = Request("GET", path("agents", self.id, "result", wait=wait), timeout=_LARGE_TIMEOUT)
            answer = self._transport.call(request, deadline + 1)
            if "exit_code" in answer:
                return _result(answer)
            if time.monotonic() >= deadline:
                raise Unavailable(f"the agent {self.id} is still {answer['state']}; wait again, or cancel it")

    def __repr__(self) -> str:
        return f"<baton.Agent {self.id}>"


def _decode(answer: Any) -> Result:
    output = data_of(answer, "output", "output_base64")
    files = {name: base64.b64decode(data) for name, data in answer.get("files", {}).items()}
    return Result(
        answer["id"], answer["state"], answer["exit_code"], answer["attempts"], output, files, answer.get("tally")
    )


def _result(answer: Any) -> Result:
    result = _decode(answer)
    if "failure" in answer:
        error = error_from(answer["failure"])
        error.result = result
        raise error
    return result


def describe(
    service: str | None = None,
    *,
    module: bytes | None = None,
    args: Sequence[str] = (),
    input: Data = b"",
    files: Mapping[str, Data] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Return an agent as the HTTP API takes it."""
    if isinstance(args, str):
        raise Invalid("args must be a list of strings; no shell splits them")
    if isinstance(options.get("each"), (str, bytes)):
        raise Invalid("each must be a list of lines; to read a file, use Path(name).read_text().splitlines()")
    if options.get("each") is not None:
        options["each"] = [_line(line) for line in options["each"]]
    after = options.get("after")
    if after is not None:
        earlier = [after] if isinstance(after, str) or hasattr(after, "id") else after
        options["after"] = [getattr(agent, "id", agent) for agent in earlier]
    body = {
        "service": service,
        "module": None if module is None else to_base64(module),
        "args": list(args),
        "input_base64": to_base64(input),
        "files": {name: to_base64(data) for name, data in _with_text_names(files or {}).items()},
        **options,
    }
    for option, value in body.items():
        _check_text(option, value)
    return body


def _line(line: object) -> str:
    return line.decode(errors="surrogateescape") if isinstance(line, bytes) else str(line)


def _with_text_names(files: Mapping[str, Data]) -> dict[str, Data]:
    """Return the same files under names that JSON can carry, with each stray byte written as in caf%E9."""
    if not all(isinstance(name, str) for name in files):
        raise Invalid("a file's name must be a string; convert it with os.fsdecode")
    renamed = {name: data for name, data in files.items() if not _STRAY_BYTES.search(name)}
    for name in sorted(files.keys() - renamed.keys()):
        text = _STRAY_BYTES.sub(_escape, name)
        while text in renamed:  # a station keeps names apart in the same way
            text += "_"
        renamed[text] = files[name]
    return renamed


def _escape(stray: re.Match[str]) -> str:
    # Where the locale is not UTF-8, Python takes even the bytes of a whole character for stray ones.
    text = stray[0].encode(errors="surrogateescape").decode(errors="surrogateescape")
    return _SURROGATE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", text)


def _check_text(option: str, value: object) -> None:
    """Refuse text that JSON cannot carry. A station of the first release would change it, and say nothing."""
    if isinstance(value, dict):
        _check_text(option, list(value.items()))
    elif isinstance(value, (list, tuple)):
        for item in value:
            _check_text(option, item)
    elif isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise Invalid(f"{value[:100]!r} in {option} is not UTF-8; send such bytes as input, or use `baton run`")


def create(transport: Transport, kind: str, body: dict[str, Any]) -> Any:
    """Post a new agent or schedule, and return the answer."""
    request = Request("POST", path(kind), body, {"Idempotency-Key": uuid.uuid4().hex}, _LARGE_TIMEOUT)

    def send(_: float) -> Any:
        # Only the station that may have taken it would know a repeat. Another would run it a second time.
        request.station = request.sent_to
        return transport.send(request)

    return transport.retry(send, None)
