"""A clock that counts a sleep."""

import threading
import time

# How far apart two clocks that were read together may seem to have moved, in seconds.
_JITTER = 0.05

_lock = threading.Lock()
_slept = 0.0
_lead = time.time() - time.monotonic()


def now() -> float:
    """Return a time in seconds that never goes back, and may run ahead.

    The monotonic clock stands still while a machine sleeps. So when the wall clock has moved further than it, the
    difference is taken for a sleep.
    """
    global _lead, _slept
    with _lock:
        while True:
            before, wall, awake = time.monotonic(), time.time(), time.monotonic()
            if awake - before < _JITTER / 2:  # or else this thread was paused between the readings
                break
        lead = wall - awake
        if lead - _lead > _JITTER:
            _slept += lead - _lead
        _lead = lead
        return awake + _slept
