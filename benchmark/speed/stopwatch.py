"""Times a whole process.

Linux counts a parent's peak memory towards its child's, so this file runs as a small process between the two.
"""

import json
import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int


class Failure(Exception):
    pass


def measure(*command: object) -> Cost:
    words = [str(word) for word in command]
    done = subprocess.run([sys.executable, "-P", __file__, *words], capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"`{' '.join(words)}` ended with code {done.returncode}:\n{done.stderr[-2000:]}")
    return Cost(*json.loads(done.stdout))


if __name__ == "__main__":
    start = time.perf_counter()
    code = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr)
    wall = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps([wall, used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)]))
    sys.exit(code)
