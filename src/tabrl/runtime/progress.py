"""A progress bar on standard error, which appears only on a terminal and only for long work."""

import time
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

_INITIAL_DELAY_SECONDS = 0.7
_REFRESH_INTERVAL_SECONDS = 0.05
_is_job_running: ContextVar[bool] = ContextVar("is_job_running", default=False)


class Progress:
    """Reports one job. A job that starts inside another shows no bar."""

    def __init__(self, title: str, is_enabled: bool = True) -> None:
        self._title = title
        self._is_enabled = is_enabled and not _is_job_running.get()
        self._next_refresh_time = time.monotonic() + _INITIAL_DELAY_SECONDS
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        self._token = _is_job_running.set(True)
        return self

    def __exit__(self, *_: object) -> None:
        _is_job_running.reset(self._token)
        if self._bar is not None:
            self._bar.stop()

    @property
    def is_due(self) -> bool:
        return self._is_enabled and time.monotonic() >= self._next_refresh_time

    def update(self, fraction: float, note: str = "") -> None:
        if not self.is_due:
            return
        self._next_refresh_time = time.monotonic() + _REFRESH_INTERVAL_SECONDS
        if self._bar is None:
            self._bar = self._create_bar()
        self._bar.update(self._bar.task_ids[0], completed=fraction, note=note)

    def _create_bar(self) -> "rich.progress.Progress":
        from tabrl.runtime.random_sources import preserve_generators

        with preserve_generators():  # Importing Rich draws from `random`, which an env may use.
            from rich import progress
            from rich.console import Console

        console = Console(stderr=True)
        bar = progress.Progress(
            self._title,
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            "{task.fields[note]}",
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        bar.add_task("", total=1.0, note="")
        bar.start()
        return bar
