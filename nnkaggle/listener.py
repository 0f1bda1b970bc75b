"""How the library tells its caller what is going on, without printing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Listener:
    """Keeps notices and timings. The command line's subclass also shows them."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self.seconds: dict[str, float] = {}

    def notice(self, text: str) -> None:
        self.notices.append(text)

    def progress(self, label: str, fraction: float) -> None:
        """Called often during long work, with a fraction of 1 at its end."""

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0.0) + time.perf_counter() - start, 4)
