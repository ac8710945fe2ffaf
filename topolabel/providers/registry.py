"""Every source of readings. Each is one module and one line here, and is imported only when it is tried."""

# `--provider NAME`. The module has `Params`, and `read(params, request) -> list[Reading]`. One that reads node
# labels also has `label_prefixes(params)`, so that the controller knows which changes matter.
LIVE = {
    "infiniband-bm": "topolabel.providers.infiniband.bare_metal",
    "infiniband-k8s": "topolabel.providers.infiniband.in_cluster",
    "dra": "topolabel.providers.schedulers.dra",
    "aws": "topolabel.providers.clouds.aws.live",
    "lambdai": "topolabel.providers.clouds.lambdai",
    "gcp": "topolabel.providers.clouds.gcp.live",
    "oci": "topolabel.providers.clouds.oci.live",
    "oci-imds": "topolabel.providers.clouds.oci.metadata",
    "nebius": "topolabel.providers.clouds.nebius.live",
    "nscale": "topolabel.providers.clouds.nscale.live",
    "labels": "topolabel.providers.clouds.labels",
    "lldp": "topolabel.providers.lldp.bare_metal",
    "lldp-bm": "topolabel.providers.lldp.bare_metal",
    "lldp-k8s": "topolabel.providers.lldp.in_cluster",
    "netq": "topolabel.providers.managers.netq.live",
    "nmx-c": "topolabel.providers.managers.nmx.nmx_c",
    "slurm": "topolabel.providers.schedulers.slurm.live",
    "ufm": "topolabel.providers.managers.ufm.live",
}

# `--from FILE`. The module has `recognises(file) -> bool` and `read_saved(file) -> list[Reading]`. They are asked in
# this order. A module may also have `resembles(file)`, a looser test that is tried only if none recognises the file.
SAVED_TEXT = {
    "ibnetdiscover": "topolabel.providers.infiniband.dump",
    "ibnetdiscover -p": "topolabel.providers.infiniband.ports",
    "ibqueryerrors": "topolabel.providers.link_health.ibqueryerrors",
    "ibdiagnet2.db_csv": "topolabel.providers.link_health.ibdiagnet",
    "mlxlink --json from several hosts": "topolabel.providers.link_health.mlxlink",
    "iblinkinfo": "topolabel.providers.infiniband.link_info",
    "SHARP's topology file": "topolabel.providers.infiniband.sharp",
    "lldpctl": "topolabel.providers.lldp.saved",
    "scontrol show nodes, slurm.conf": "topolabel.providers.schedulers.slurm.saved_text",
    "kubectl's --show-labels or describe": "topolabel.providers.schedulers.kubectl_text",
    "the AWS CLI's text or table": "topolabel.providers.clouds.aws.cli_forms",
    "a map of instances": "topolabel.providers.maps.name_map",
    "nvdomaininfo": "topolabel.providers.managers.bcm",
    "a map of GUIDs": "topolabel.providers.maps.guid_map",
    "nvidia-smi": "topolabel.providers.gpu.nvidia_smi.outputs",
    "nvidia-smi nvlink": "topolabel.providers.link_health.nvlink",
    "a map of partitions": "topolabel.providers.maps.partition_map",
}

# The same, for a file that is JSON or YAML. A module whose readings are `unjoined` also has `join(readings)`.
SAVED_DATA = {
    "a snapshot": "topolabel.providers.snapshot",
    "describe-instance-topology": "topolabel.providers.clouds.aws.replies",
    "GCP's, OCI's, Nebius's or Nscale's listings": "topolabel.providers.clouds.saved",
    "kubectl get nodes": "topolabel.providers.schedulers.kubernetes_nodes",
    "the AWS CLI's --query": "topolabel.providers.clouds.aws.cli_forms",
    "scontrol --json show nodes": "topolabel.providers.schedulers.slurm.shown_json",
    "NetQ's topology": "topolabel.providers.managers.netq.saved",
    "UFM's links, ports, systems or events": "topolabel.providers.managers.ufm.saved",
    "NMX-C's replies": "topolabel.providers.managers.nmx.replies",
    "NMX-M's replies": "topolabel.providers.managers.nmx.nmx_m",
    "mlxlink --json": "topolabel.providers.link_health.mlxlink",
    "a map": "topolabel.providers.maps.json_map",
}
