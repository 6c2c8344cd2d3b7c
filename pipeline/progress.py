"""Progress bars for set-up. They go to stderr, since stdout may be carrying JSON."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], None]
"""Takes the finished share, from 0 to 1."""


@contextmanager
def step(title: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        console.print(f"{title}…", markup=False, soft_wrap=True)
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bars:
        task = bars.add_task(title, total=None)
        yield lambda share: bars.update(task, total=1, completed=min(share, 0.999))
        bars.update(task, total=1, completed=1)
