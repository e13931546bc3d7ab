import signal
import sys
import traceback

from tests.benchmarks import faults
from tests.benchmarks.faults import backends, clocks, crashes, disks, guards, inputs, loads
from tests.benchmarks.faults.rig import CannotRunError, Rig
from tests.benchmarks.throughput import chosen

SCENARIOS = {
    scenario.__name__: scenario
    for module in (crashes, backends, disks, clocks, inputs, guards, loads)
    for scenario in module.SCENARIOS
}


def holds(name):
    try:
        with Rig() as rig:
            print(f"{name:18} ok: {SCENARIOS[name](rig)}", flush=True)
    except CannotRunError as error:
        print(f"{name:18} NOT RUN: {error}", flush=True)
    except Exception:
        print(f"{name:18} FAILED\n{traceback.format_exc()}", flush=True)
        return False
    return True


names = chosen(SCENARIOS, "scenario", faults.__doc__)
# So that the daemon and its mount are cleared away.
signal.signal(signal.SIGTERM, signal.default_int_handler)
failed = [name for name in names if not holds(name)]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
