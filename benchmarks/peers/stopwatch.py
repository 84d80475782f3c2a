"""The contract of a peer's script: `script.py ITERATIONS [LAUNCH_TIME]` prints one JSON line."""

import json
import sys
import time

ITERATIONS = int(sys.argv[1])
# Only the caller knows when the interpreter was launched, before any import.
LAUNCH_TIME = float(sys.argv[2]) if len(sys.argv) > 2 else time.time()


class Stopwatch:
    """Times the steady state; everything before it counts as start-up."""

    def __enter__(self):
        self.startup_seconds = time.time() - LAUNCH_TIME
        self.started = time.perf_counter()
        return self

    def __exit__(self, *exception):
        self.seconds = time.perf_counter() - self.started

    def report(self, *, steps, updates, parameters):
        """Print the result, given the env steps and gradient minibatches that were timed."""
        measurement = {
            "steps_per_second": steps / self.seconds,
            "startup_seconds": self.startup_seconds,
            "work": {
                "steps_per_iteration": steps / ITERATIONS,
                "updates_per_iteration": updates / ITERATIONS,
                "parameters": parameters,
            },
        }
        print(json.dumps(measurement), flush=True)
