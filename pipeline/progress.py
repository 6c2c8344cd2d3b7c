"""Labelled progress for the first start. It goes to stderr, since stdout may be carrying JSON."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

Report = Callable[[float], None]
"""Takes the finished share, from 0 to 1."""

_WEIGHTS = (".safetensors", ".gguf")


@contextmanager
def step(title: str) -> Iterator[Report]:
    """A bar on a terminal. In a log, the title and then a line for each finished quarter."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, soft_wrap=True)
    if not console.is_terminal:
        quarters = [0.25, 0.5, 0.75]

        def log_quarters(share: float) -> None:
            while quarters and share >= quarters[0]:
                console.print(f"  {quarters.pop(0):.0%}")

        console.print(f"{title}…")
        yield log_quarters
        return
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        task = bars.add_task(title, total=None)
        yield lambda share: bars.update(task, total=1, completed=min(share, 0.999))
        bars.update(task, total=1, completed=1)


def download_from_hub(
    title: str, repository: str, names: Iterable[str], stop: threading.Event | None = None, **where: Any
) -> list[Path]:
    """Fetches files from Hugging Face, with a step for each file of weights that is not there yet.

    `where` is the client's `cache_dir` or `local_dir`. It blocks; setting `stop` ends it from another thread.
    """
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    def fetch(name: str) -> Path:
        report: Report | None = None

        class Bar(tqdm):
            """Takes the place of the client's own bars, which do not say what is being downloaded."""

            def __init__(self, **options: Any) -> None:
                nonlocal report
                super().__init__(**options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]
                if report is None and name.endswith(_WEIGHTS):
                    size = f", {self.total / 1e6:,.0f} MB" if self.total else ""
                    report = shown.enter_context(step(f"Downloading {title} ({name}{size})"))

            def update(self, n: float | None = 1) -> None:
                if stop and stop.is_set():
                    raise InterruptedError
                super().update(n)
                if report and self.total:
                    report(self.n / self.total)

        with ExitStack() as shown:
            return Path(hf_hub_download(repository, name, tqdm_class=Bar, **where))

    return [fetch(name) for name in names]
