"""Telling a source that is busy from one that has stopped answering. Only silence counts towards a time limit."""

import threading
import time
from weakref import WeakKeyDictionary

_heard: WeakKeyDictionary[threading.Thread, float] = WeakKeyDictionary()


def note() -> None:
    """Call it whenever the store has answered, as with each page of a listing."""
    _heard[threading.current_thread()] = time.monotonic()


def wait_for(thread: threading.Thread, began: float, silence: float) -> None:
    """Returns when the thread has ended, or has heard nothing from its store for this many seconds."""
    while thread.is_alive() and (left := _heard.get(thread, began) + silence - time.monotonic()) > 0:
        thread.join(left)
