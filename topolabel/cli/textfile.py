"""`--textfile`: how a timer's run tells Prometheus of itself, whether it succeeds or not."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from topolabel.base import document
from topolabel.base.clock import now
from topolabel.base.errors import WriteError
from topolabel.cli import output
from topolabel.cli.reconciling import Terminal
from topolabel.operations import burn_in_status, links
from topolabel.store.history import History
from topolabel.views import textfile
from topolabel.views.burn_in_metrics import BurnInMetrics
from topolabel.views.link_metrics import LinkMetrics
from topolabel.writers import files


@contextmanager
def reported(path: str, terminal: Terminal, history: History | None, db: str | None) -> Iterator[None]:
    try:
        yield
    except Exception:
        try:
            _write(Path(path), terminal, history, db, is_good=False)
        except WriteError as error:
            output.say(f"error: {error}")
        raise
    _write(Path(path), terminal, history, db, is_good=True)


def _write(file: Path, terminal: Terminal, history: History | None, db: str | None, is_good: bool) -> None:
    ended = now()
    with suppress(OSError):  # the write says why
        file.parent.mkdir(parents=True, exist_ok=True)
    last_success = (
        ended.timestamp() if is_good else textfile.last_success_in(document.decode(files.read_old(file) or b""))
    )
    text = textfile.RunMetrics(ended, last_success, terminal.snapshot, terminal.findings).text()
    if snapshot := terminal.snapshot:
        text += LinkMetrics(lambda: links.count_bad(snapshot, history)).text()
    if db:
        text += BurnInMetrics(lambda: burn_in_status.of_file(db, terminal.snapshot)).text()
    files.write(file, text)
