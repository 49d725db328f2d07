"""Update the font files in a background thread, so that a decision never waits for them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class FontUpdater:
    def __init__(self, update_fonts: Callable[[], None]) -> None:
        self._update_fonts = update_fonts
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._lock = threading.Lock()
        self._latest_update = self._executor.submit(update_fonts)

    def schedule_update(self) -> Future[None]:
        """Return an update that starts after this call. Requests share one that is still queued."""
        with self._lock:
            if self._latest_update.running() or self._latest_update.done():
                self._latest_update = self._executor.submit(self._update_fonts)
            return self._latest_update

    def close(self) -> None:
        """Wait for the last update, and raise its error if it failed."""
        self._executor.shutdown()
        self._latest_update.result()
