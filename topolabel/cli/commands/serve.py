import threading

import click

from topolabel import rules
from topolabel.base import document
from topolabel.base.errors import InputError
from topolabel.cli.commands.rules import rules_option
from topolabel.cli.options import evidence as evidence_options
from topolabel.cli.options.common import DurationType
from topolabel.cli.options.sources import source_options
from topolabel.operations.config import Config
from topolabel.operations.ledger import Ledger
from topolabel.operations.sources import Reader, Sources


@click.command("serve")
@source_options
@click.option("--listen", metavar="HOST:PORT", help="Serve on this address. Default: 127.0.0.1:49021.")
@click.option("--db", metavar="FILE", help="Keep sessions and verdicts in this SQLite database. Default: topolabel.db.")
@click.option(
    "--interval",
    type=DurationType(),
    default="1m",
    show_default=True,
    help="The time between two readings of the sources.",
)
@click.option("--watch-workloads", is_flag=True, help="Give each Job, JobSet and Kueue Workload that fails a verdict.")
@click.option("--token-file", metavar="FILE", help="Require the bearer token that this file holds.")
@click.option("--no-auth", is_flag=True, help="Allow an address other than loopback to be served without a token.")
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this PEM certificate. It needs --tls-key.")
@click.option("--tls-key", metavar="FILE", help="The private key of --tls-cert.")
@evidence_options.collector_options
@rules_option
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="Write the log as plain lines, or as one JSON object a line.",
)
def command(
    sources: Sources,
    config: Config,
    listen: str | None,
    db: str | None,
    interval: float,
    watch_workloads: bool,
    token_file: str | None,
    no_auth: bool,
    tls_cert: str | None,
    tls_key: str | None,
    folders: tuple[str, ...],
    log_format: str,
) -> None:
    """Serve Topograph's and NVIDIA Attribution's HTTP APIs, and the console.

    \b
    Example:
      topolabel serve --from cluster.json --db topolabel.db
    """
    from topolabel.daemon import metrics, runtime
    from topolabel.server import app
    from topolabel.server.state import ServerState, UnusableDatabase

    host, port = metrics.address_of(listen or f"127.0.0.1:{config.http.port}")
    token = document.load(token_file).text.strip() if token_file else None
    if token == "":
        raise InputError("the token file is empty", token_file)
    if not (token or no_auth or app.is_loopback(host)):
        raise InputError(
            f"{host or 'every address'} is not loopback: give --token-file FILE, or --no-auth if you mean it"
        )
    if config.http.ssl and not tls_cert:
        tls_cert, tls_key = config.ssl.cert, config.ssl.key
    if bool(tls_cert) != bool(tls_key) or (config.http.ssl and not tls_cert):
        raise InputError("TLS needs both a certificate and its key")
    if sources:
        Reader(sources)  # checks the providers' parameters
    runtime.start(log_format)
    catalog, ledger = rules.load(folders), Ledger.open(db or config.db or "topolabel.db", config)
    watches = watch_workloads or config.verdicts.enabled
    if not (ledger.database or watches):
        raise InputError(str(ledger.error))
    database = ledger.database or UnusableDatabase(str(ledger.error))
    state = ServerState(sources=sources, config=config, catalog=catalog, database=database, ledger=ledger)
    if watches:
        from topolabel.server.verdicts.watcher import Watcher

        Watcher(state).start()
    if sources:
        threading.Thread(target=runtime.repeat, args=(state.read_sources, interval), daemon=True).start()
    app.serve(app.build(state, token), host, port, tls_cert, tls_key)
