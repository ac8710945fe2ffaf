import click

from topolabel.cli.options.common import DurationType


@click.command("scan-fabric")
@click.option("--namespace", help="Of the ConfigMap. Default: this pod's, else topolabel.")
@click.option("--config-map", default="topolabel-fabric", show_default=True, help="It must exist.")
@click.option("--port", "ports", metavar="DEVICE[:PORT]", multiple=True, help="Default: one for each subnet.")
@click.option("--interval", type=DurationType(), default="10m", show_default=True)
@click.option("--timeout", type=DurationType(), default="5m", show_default=True, help="For each scan.")
@click.option("--once", is_flag=True, help="Scan and publish once, then exit.")
@click.option("--listen", metavar="HOST:PORT", help="For /metrics, /healthz and /readyz. Default: no port is opened.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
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
