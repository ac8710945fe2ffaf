import click

from topolabel.cli.options.common import DurationType, daemon_options


@click.command("scan-fabric")
@click.option("--namespace", help="The namespace of the ConfigMap. Default: this pod's, else topolabel.")
@click.option(
    "--config-map",
    default="topolabel-fabric",
    show_default=True,
    help="The ConfigMap to publish the scan in. It must exist already.",
)
@click.option(
    "--port",
    "ports",
    metavar="DEVICE[:PORT]",
    multiple=True,
    help="Scan from this adapter and port. Default: one port for each subnet.",
)
@click.option("--interval", type=DurationType(), default="10m", show_default=True, help="The time between two scans.")
@click.option("--timeout", type=DurationType(), default="5m", show_default=True, help="How long one scan may take.")
@click.option("--once", is_flag=True, help="Scan and publish once, then exit.")
@daemon_options(listen=None)
def command(
    namespace: str | None,
    config_map: str,
    ports: tuple[str, ...],
    interval: float,
    timeout: float,
    once: bool,
    listen: str | None,
    log_format: str,
) -> None:
    """Run ibnetdiscover and publish the scan for --provider infiniband-k8s. This is what the chart's scan pod runs.

    \b
    Example:
      topolabel scan-fabric --once
    """
    from topolabel.daemon import runtime

    runtime.start(log_format)
    from topolabel.daemon.fabric_scan import ScanPublisher
    from topolabel.providers.infiniband.in_cluster import Params

    params = Params.of({"namespace": namespace, "configMap": config_map}, "scan-fabric")
    publisher = ScanPublisher(params, ports, timeout)
    if once:
        publisher.step()
    else:
        publisher.run(interval, listen)
