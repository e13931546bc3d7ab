"""Runs a function in a process that ends when this one does, however that ends. Messages are pickled."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from importlib import import_module
from io import FileIO
from multiprocessing.connection import Connection
from typing import Any

MAX_START_SECONDS = 120
ITEM_BYTES = 4


class Child:
    """`target` is `module:function`, and the function takes a `Parent`. With `own_group`, what it starts ends too."""

    def __init__(self, target: str, *, own_group: bool = False) -> None:
        (messages, their_messages), (self._lifeline, their_lifeline) = socket.socketpair(), socket.socketpair()
        # A socket would block after a few hundred small writes.
        progress, their_progress = os.pipe()
        os.set_blocking(progress, False)
        self._progress = FileIO(progress)
        with their_messages, their_lifeline, FileIO(their_progress, "w"):
            ends = their_messages.fileno(), their_lifeline.fileno(), their_progress
            # Its output is dropped, since a traceback or a library's log can hold trace text and keys.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, target, *map(str, ends)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=ends,
                process_group=0 if own_group else None,
            )
        self._connection, self._own_group = Connection(messages.detach()), own_group
        self.send, self.receive = self._connection.send, self._connection.recv
        # The number of the item that it last said it was working on, in the last call.
        self.item: int | None = None

    def call(self, request: Any, timeout: float) -> Any:
        """The reply. `timeout` is for each item. Raises TimeoutError, or EOFError if the child ended."""
        self.item, step, spent = None, min(timeout / 10, 1), defaultdict[int | None, float](float)
        try:
            self.send(request)
            while not self._connection.poll(step):
                self._read_progress()
                spent[self.item] += step
                if spent[self.item] > (MAX_START_SECONDS if self.item is None else timeout):
                    raise TimeoutError
            return self.receive()
        except ConnectionError as error:
            raise EOFError from error
        finally:
            self._read_progress()

    def kill(self) -> None:
        """Any thread may call this, and one that waits for a reply gets EOFError."""
        if self._own_group and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.kill()
        self._lifeline.close()
        self._progress.close()
        self._connection.close()

    def _read_progress(self) -> None:
        if news := self._progress.readall():
            self.item = int.from_bytes(news[-ITEM_BYTES:])


class Parent(Connection):
    def __init__(self, messages: int, lifeline: int, progress: int) -> None:
        super().__init__(messages)
        self._lifeline, self._progress = lifeline, progress
        for end in (messages, lifeline, progress):
            os.set_inheritable(end, False)
        if os.getpgrp() != os.getpid():
            # A Ctrl-C reaches the whole group, and the parent needs its children while it drains.
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=self._end_with_parent, daemon=True).start()

    def work_on(self, item: int) -> None:
        """It wakes nobody, so it costs far less than a message."""
        os.write(self._progress, item.to_bytes(ITEM_BYTES))

    def _end_with_parent(self) -> None:
        with suppress(OSError):
            os.read(self._lifeline, 1)
        os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _parent, (_module, _function) = Parent(*map(int, sys.argv[2:])), sys.argv[1].split(":")
    getattr(import_module(_module), _function)(_parent)
