"""An env that appends to a log file of its own."""

from pathlib import Path

from toys import Counting


class Logging(Counting):
    def __init__(self, log, data):
        super().__init__(int(Path(data).read_text()))
        self._log = Path(log)

    def close(self):
        with self._log.open("a") as file:
            print("closed", file=file)
