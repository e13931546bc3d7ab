"""Work for worker processes, which import this module."""

import logging
import os
import subprocess
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Greeting:
    word: str
    updates: int = 0

    def changes_since(self, _old):
        return self.word

    def updated(self, word):
        return Greeting(word, self.updates + 1)


def greet_later(name, greeting):
    yield
    greeted = greet(name, greeting)
    yield
    return greeted


def greet(name, greeting):
    if name.startswith("later "):
        return greet_later(name.removeprefix("later "), greeting)
    if name == "raise":
        raise ValueError("secret")
    while name == "spin":
        pass
    if name == "die":
        os._exit(1)
    if name == "nap":
        time.sleep(0.2)
    if name == "warn":
        logging.getLogger("greeter").warning("%d%% odd", 100)
    return {"pid": os.getpid(), "updates": greeting.updates}.get(name, f"{greeting.word} {name}")


def is_running(pid):
    """A zombie is not."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and "Z" not in state


def children_of(pid):
    listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, text=True, check=False)
    return [int(child) for child in listed.stdout.split()]


def command_of(pid):
    return subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True, check=False).stdout
