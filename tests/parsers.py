"""Each parser that topolabel has written itself, with what follows from its result; and good input for each."""

import contextlib
import json
from datetime import UTC, datetime

from tests import link_forms, lldp_forms
from topolabel import attribution, rules
from topolabel.base import document, hostlist
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.collectors.jobs import sacct
from topolabel.collectors.logs.gatherer import Gatherer, Stream
from topolabel.collectors.logs.matcher import Matcher
from topolabel.demo import dumps, incidents
from topolabel.demo.cluster import Cluster
from topolabel.generators import labels, slurm
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model.evidence import Evidence, Execution
from topolabel.providers import saved
from topolabel.providers.maps import name_map, rack_names
from topolabel.store import snapshot
from topolabel.topology.audit import slurm as audit_slurm
from topolabel.topology.merge import MergeOptions, merge
from topolabel.topology.slurm import parse
from topolabel.views import verdict
from topolabel.views.verdict_data import to_data

CATALOG = rules.load()
MATCHER = Matcher(CATALOG)
CLUSTER = Cluster(2, trays=2, rails=2, spines=1)
NOW = datetime(2026, 1, 5, tzinfo=UTC)
SNAPSHOT = merge(
    saved.read(Document("smi", dumps.nvidia_smi(CLUSTER))) + saved.read(Document("ib", dumps.ibnetdiscover(CLUSTER))),
    MergeOptions(),
    NOW,
)


def _document(data):
    return Document("input", document.decode(data))


def source(data):
    merged = merge(saved.read(_document(data), "n1"), MergeOptions(), NOW)
    snapshot.dumps(merged)
    labels.for_new_nodes(merged, LabelPolicy())
    slurm.generate(merged, slurm.SlurmOptions(format="yaml"))


def topology_file(data):
    parsed = parse.parse(_document(data))
    list(audit_slurm.of_file(parsed, "input", audit_slurm.SlurmAudit(SNAPSHOT, None)))
    slurm.generate(SNAPSHOT, slurm.SlurmOptions(format="yaml"), slurm.OldFile(parsed.topologies))


def jobs(data):
    for found in attribution.attribute(sacct.read(_document(data), UTC), SNAPSHOT, Evidence(), CATALOG):
        to_data(found)


def log(data):
    job = Execution("1", "FAILED", tuple(CLUSTER.hosts), incidents.START, incidents.END)
    gatherer = Gatherer(MATCHER, [job], CLUSTER.hosts, UTC)
    for number, text in enumerate(data.decode(errors="replace").split("\n")):
        gatherer.take(gatherer.line(text), Stream("log", "r001-c01"), number)
    (found,) = attribution.attribute([job], SNAPSHOT, Evidence(gatherer.events()), CATALOG)
    verdict.report(found, SNAPSHOT)
    to_data(found)


def small_formats(data):
    for read in (name_map.read, rack_names.read, lambda text: hostlist.fold(hostlist.expand(text.text[:40]))):
        with contextlib.suppress(InputError):
            read(_document(data))


PARSERS = [source, topology_file, jobs, log, small_formats]


def seeds():
    host = CLUSTER.hosts["r001-c01"]
    node = {
        "kind": "Node",
        "metadata": {"name": "n1", "labels": {"nvidia.com/gpu.clique": host.partition}},
        "spec": {"providerID": "aws:///a/i-1"},
    }
    incident = incidents.example(Cluster(2))
    texts = {
        source: [
            *(form(host) for form in (dumps.smi_xml, dumps.smi_text, dumps.smi_csv, dumps.smi_pairs)),
            dumps.ibnetdiscover(Cluster(1, trays=1, rails=2, spines=1)),
            dumps.nvidia_smi(CLUSTER),
            snapshot.dumps(SNAPSHOT),
            *(form(lldp_forms.tables(CLUSTER)[host.name]) for form in lldp_forms.FORMS.values()),
            *link_forms.one_of_each(),
            "CA 1 1 0x1 4x EDR - SW 2 1 0x2 ( 'n1 HCA-1' - 's' )\nSW 2 1 0x2 4x EDR - CA 1 1 0x1 ( 's' - 'n1 HCA-1' )\n",
            f"Node  GPU  Status  Cluster UUID  Clique ID\nn1  0  Success  {host.domain}  1\n",
            f"host,partition\nn[1-2],{host.partition}\n",
            f"host,ClusterUUID,CliqueId\nn1,{host.domain},1\n",
            "NodeName=n1 NodeAddr=192.0.2.1 InstanceId=i-12345678\n",
            json.dumps({"kind": "List", "items": [node]}),
            '{"Instances": [{"InstanceId": "i-1", "NetworkNodes": ["a", "b"], "CapacityBlockId": "cr-1"}]}',
        ],
        topology_file: [
            slurm.generate(SNAPSHOT, slurm.SlurmOptions(plugin, form)).text
            for plugin in ("block", "tree")
            for form in ("conf", "yaml")
        ],
        jobs: [
            incidents.sacct(incident),
            '{"jobs": [{"job_id": 1, "state": {"current": ["FAILED"]}, "nodes": "n1", "time": {"start": 1767592800, "end": 1767592900}}]}',
        ],
        log: [incident.syslog()[:900], *(f"Jan  5 06:50:00 r001-c02 {rule.fires}" for rule in CATALOG.values())],
        small_formats: ["i-12345678 n1\n", "n[01-04]: A02\n"],
    }
    return [bytes([number]) + text.encode() for number, parser in enumerate(PARSERS) for text in texts[parser]]
