"""What one command may use of the machine and of a server. None leaves it to the engine."""

import re
from dataclasses import dataclass
from typing import Any

from vtharness.contracts.errors import InputError

OUT_OF_MEMORY = "A query ran out of memory, or of disk to spill to. Raise --memory-limit, or lower --threads."

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([MGT])(i?)B?", re.IGNORECASE)
_LEAST_BYTES = 100e6


@dataclass(frozen=True)
class Resources:
    threads: int | None = None
    memory_limit: str | None = None
    timeout: float | None = None
    """Seconds for one statement on the source."""

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= self.threads <= 1024:
            raise InputError(f"The number of threads must be from 1 to 1024, not {self.threads}.")
        if self.timeout is not None and not 0 < self.timeout <= 1e6:
            raise InputError(f"The time-out must be above 0 and at most a million seconds, not {self.timeout}.")
        if (size := self.memory_bytes) is not None and size < _LEAST_BYTES:
            raise InputError(f"The memory limit must be at least 100MB, not {self.memory_limit}.")

    @property
    def memory_bytes(self) -> int | None:
        if self.memory_limit is None:
            return None
        if not (size := _SIZE.fullmatch(self.memory_limit.strip())):
            raise InputError(f'The memory limit "{self.memory_limit}" is not a size such as 500MB or 2GB.')
        return int(float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2))

    @property
    def duckdb_settings(self) -> dict[str, Any]:
        limits = {"threads": self.threads, "memory_limit": self.memory_bytes and f"{self.memory_bytes}B"}
        return {"autoinstall_known_extensions": False, "autoload_known_extensions": False} | {
            name: value for name, value in limits.items() if value
        }


UNLIMITED = Resources()
