from contextlib import closing
from pathlib import Path

import click

from topolabel.base.errors import InputError
from topolabel.base.logs import log
from topolabel.cli.options.common import DurationType, daemon_options
from topolabel.daemon import runtime
from topolabel.daemon.worker import Worker
from topolabel.operations.config import load
from topolabel.operations.sources import Sources, history_of
from topolabel.operations.worker.batch import Batches
from topolabel.store.spool import Spool

_DATABASE_IN_THE_HISTORY = "topolabel.db"


@click.command("worker")
@click.option(
    "--config",
    "config_files",
    metavar="FILE",
    multiple=True,
    help="Read settings from this YAML file. Its `worker` section says where the logs are.",
)
@click.option("--history", metavar="DIR", help="Take each job's topology from this history, which the timer keeps.")
@click.option(
    "--db",
    metavar="FILE",
    help="Store the verdicts in this database. Default: the config's db, else topolabel.db in the history.",
)
@click.option(
    "--spool", metavar="DIR", help="The directory where the hook hands jobs over. Default: /var/spool/topolabel."
)
@click.option(
    "--wait",
    type=DurationType(zero=True),
    envvar="TOPOLABEL_WAIT",
    show_envvar=True,
    help="How long after a job's end to wait for late log lines. Default: 2m.",
)
@click.option(
    "--verdicts",
    metavar="DIR",
    envvar="TOPOLABEL_VERDICTS",
    show_envvar=True,
    help="Write each verdict as a text file in this directory. Default: /var/log/topolabel.",
)
@click.option(
    "--once",
    is_flag=True,
    help="Judge the jobs that are due, then exit. The exit code is 3 if any could not be finished.",
)
@daemon_options(listen=None)
def command(
    config_files: tuple[str, ...],
    history: str | None,
    db: str | None,
    once: bool,
    log_format: str,
    **overrides: str | float | None,
) -> None:
    """Give every failed Slurm job its verdict, in the database and in the job's AdminComment.

    It takes the jobs that Slurm's hook hands over, and reads no source: the topology comes from the history.

    \b
    Example:
      topolabel worker --config /etc/topolabel/config.yaml --history /var/lib/topolabel
    """
    config = load(config_files, {})
    config.export_env()
    history = history or next(reversed(config.history), None)
    database = db or config.db or (history and str(Path(history, _DATABASE_IN_THE_HISTORY)))
    if not database:
        raise InputError("the verdicts need a database: give --db or --history, or set db in the config")
    settings = config.worker.model_copy(update={key: value for key, value in overrides.items() if value is not None})
    runtime.start(log_format)
    if config.quarantine.enabled and database != config.db:
        log.warning("the config's db is not %s, so the timer may not see why a node was drained", database)
    config = config.model_copy(update={"db": database, "worker": settings})
    with (
        closing(Spool(Path(settings.spool))) as spool,
        closing(Batches(config, history_of(Sources(history=history)))) as batches,
    ):
        worker = Worker(spool, batches, settings)
        if once:
            worker.once()
        else:
            worker.run()
