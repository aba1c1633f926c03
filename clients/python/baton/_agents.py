"""Running jobs."""

from __future__ import annotations

import base64
import time
import uuid
from dataclasses import dataclass
from typing import Any

from ._entries import data_of
from ._errors import Unavailable, error_from
from ._transport import Request, Transport, deadline_in, path

# A station may need this long to write a large agent to its disk, or to fetch a large result, in seconds.
_LARGE_TIMEOUT = 65.0


@dataclass(frozen=True)
class Result:
    id: str
    state: str
    """done, failed, timed_out, cancelled or lost."""
    exit_code: int
    attempts: int
    output: bytes
    files: dict[str, bytes]
    """What it left in /out."""


class Agent:
    """A job that has been submitted."""

    def __init__(self, transport: Transport, id: str) -> None:
        self.id = id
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


def _result(answer: Any) -> Result:
    output = data_of(answer, "output", "output_base64")
    files = {name: base64.b64decode(data) for name, data in answer.get("files", {}).items()}
    result = Result(answer["id"], answer["state"], answer["exit_code"], answer["attempts"], output, files)
    if "failure" in answer:
        error = error_from(answer["failure"])
        error.result = result
        raise error
    return result


def submit(transport: Transport, body: dict[str, Any]) -> Agent:
    request = Request("POST", path("agents"), body, {"Idempotency-Key": uuid.uuid4().hex}, _LARGE_TIMEOUT)

    def send(_: float) -> Any:
        # Only the station that may have taken the agent would know a repeat. Another would run it a second time.
        request.station = request.sent_to
        return transport.send(request)

    return Agent(transport, transport.retry(send, None)["id"])
