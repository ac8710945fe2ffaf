"""Every finding's code, with its meaning and remedy. `make docs` writes docs/findings.md from this file."""

from typing import NamedTuple


class FindingCode(NamedTuple):
    name: str
    meaning: str
    remedy: str
    causes: tuple[str, ...] = ()  # codes that can explain this one; text for people then lists it beneath its cause


DECLARED: dict[str, FindingCode] = {}


def _declare(name: str, meaning: str, remedy: str, causes: tuple[FindingCode, ...] = ()) -> FindingCode:
    DECLARED[name] = FindingCode(name=name, meaning=meaning, remedy=remedy, causes=tuple(code.name for code in causes))
    return DECLARED[name]


# Sources
AMBIGUOUS_NAME = _declare(
    "ambiguous-name",
    meaning="A name or an instance id fits several nodes, so what was said of it was matched to none.",
    remedy="Spell each host the same way in every source.",
)
DATABASE_FAILED = _declare(
    "database-failed",
    meaning="The database could not be read or written. The run went on without it.",
    remedy="Free some space, or move a damaged file aside so that a new one is made.",
)
SOURCE_FAILED = _declare(
    "source-failed",
    meaning="A source could not be read. The run went on with its last good reading, or without it.",
    remedy="Mend the source. Until then, changes that only it can see are missed.",
)
CHANGE_WITHHELD = _declare(
    "change-withheld",
    meaning="A guard objected to a change. The run went on with the others.",
    remedy="Mend the hardware or the source. If the change is right, run the command once with `--force`.",
)
HISTORY_ENTRY_SKIPPED = _declare(
    "history-entry-skipped",
    meaning="An entry of the history is damaged or dated in the future, so an earlier one was used.",
    remedy="Remove the entry, and check the clock of the host that wrote it.",
)
FILE_SKIPPED = _declare(
    "file-skipped", meaning="A file in a directory was not recognised.", remedy="Remove it, or save it again."
)
MISPRINTED_NAME = _declare(
    "misprinted-name", meaning="A host's name in BCM's table has lost its first letter.", remedy="Check the file."
)
CONTROLLER_DISAGREES = _declare(
    "controller-disagrees",
    meaning="An NVLink controller and a tray's own GPUs place it differently. The GPUs are believed.",
    remedy="If the partition was changed, reset the GPUs or reboot; otherwise read both again.",
)
CONTROLLER_UNREAD = _declare(
    "controller-unread",
    meaning="One of several NVLink controllers could not be read.",
    remedy="Check that its rack is on, and that NMX-C runs on that switch tray.",
)
CONTROLLER_EMPTY = _declare(
    "controller-empty",
    meaning="An NVLink controller lists nothing.",
    remedy="Check that it is configured for its rack.",
)
CONTROLLER_DEGRADED = _declare(
    "controller-degraded",
    meaning="An NVLink controller says that it is not healthy.",
    remedy="Check the rack's switch trays and NMX-C's log.",
)
PARTITION_DEGRADED = _declare(
    "partition-degraded",
    meaning="An NVLink controller says that a partition is degraded or unhealthy.",
    remedy="Check its trays' NVLinks and the rack's switch trays.",
)
PARTITION_LOST_MEMBERS = _declare(
    "partition-lost-members",
    meaning="A partition lists GPUs that are no longer in the rack.",
    remedy="Remove them from the partition, and add the new tray's.",
)
TRAY_WITHOUT_HOST = _declare(
    "tray-without-host",
    meaning="An NVLink controller has a tray that is no host of any other source.",
    remedy="Add `nvidia-smi -q -x` of its host, which has the GPUs' GUIDs and the tray's position.",
)
SOURCES_DISAGREE = _declare(
    "sources-disagree",
    meaning="Two sources give a node different partitions or states.",
    remedy="Refresh the stale source.",
    causes=(CONTROLLER_DISAGREES,),
)
NOT_IN_SLURM = _declare(
    "not-in-slurm",
    meaning="A source has read a host that is not among the nodes that Slurm lists.",
    remedy="Correct the name, define the node in Slurm, or leave it out with `--nodes`.",
)
SLURM_STATE_UNREAD = _declare(
    "slurm-state-unread",
    meaning="`scontrol` failed, so the nodes' host names and states in Slurm are not known.",
    remedy="Check that `scontrol show nodes` runs on this host.",
)
RACK_NAME_UNUSED = _declare(
    "rack-name-unused",
    meaning="A rack name or pattern fits no host and no rack, or `--block-names rack` has no names to use.",
    remedy="Correct or give `--rack-names` or `--rack-pattern`.",
)
RACK_NAME_SHARED = _declare(
    "rack-name-shared",
    meaning="The rack names that you gave would call several racks the same.",
    remedy="Correct `--rack-names` or `--rack-pattern`.",
)

# Nodes and partitions
NODE_PENDING = _declare(
    "node-pending",
    meaning="Fabric Manager has not registered the node's GPUs yet.",
    remedy="Wait. If it lasts, check NMX-C and the tray's NVLinks.",
)
NODE_FAILED = _declare(
    "node-failed", meaning="Registration failed, or a GPU is lost or unhealthy.", remedy="Reset or repair the tray."
)
NODE_SPLIT = _declare(
    "node-split",
    meaning="The node's GPUs are in different partitions.",
    remedy="Put all of the tray's GPUs in one partition.",
    causes=(SOURCES_DISAGREE,),
)
NODE_OUT_FOR_REPAIR = _declare(
    "node-out-for-repair",
    meaning="The node is in the repair partition.",
    remedy="Run again when it is back in its partition.",
)
NODE_UNKNOWN = _declare(
    "node-unknown",
    meaning="No source has a usable reading of the node's GPUs.",
    remedy="Check that the node is up, and that nvidia-smi runs there.",
)
IB_FABRIC_ONLY_HOSTS = _declare(
    "ib-fabric-only-hosts",
    meaning="These hosts are on the fabric, but are not among the nodes.",
    remedy="If they run jobs, read their GPUs or list them in `--nodes`.",
)
SPLIT_DOMAIN = _declare(
    "split-domain",
    meaning="A rack holds several partitions, which share no NVLink.",
    remedy="Nothing, if that is intended. Name a repair partition with `--repair-clique`.",
)
_UNFIT_TRAY = (NODE_PENDING, NODE_FAILED, NODE_SPLIT, NODE_OUT_FOR_REPAIR, NODE_UNKNOWN)
_MISSING_TRAY = (SPLIT_DOMAIN, *_UNFIT_TRAY, IB_FABRIC_ONLY_HOSTS)
SHORT_PARTITION = _declare(
    "short-partition",
    meaning="A partition has fewer nodes than the largest one.",
    remedy="If that is not intended, look for its missing trays.",
    causes=_MISSING_TRAY,
)
CLIQUE_ZERO = _declare(
    "clique-zero",
    meaning="GPUs report clique 0 of a real domain, which some health checks read as a fault.",
    remedy="Check the partitions in NMX-C.",
)
MISSING_GPU = _declare(
    "missing-gpu",
    meaning="A node lists fewer GPUs than the others of its partition, or than most servers like it.",
    remedy="Look for a GPU that fell off the bus, or for output that was cut short.",
)
GPU_DEGRADED = _declare(
    "gpu-degraded", meaning="A GPU has less than its full NVLink bandwidth.", remedy="Run `nvidia-smi nvlink -s` there."
)

# The fabric
LLDP_UNREAD = _declare(
    "lldp-unread",
    meaning="A host's LLDP neighbours could not be read, or no agent reports any.",
    remedy="Check that lldpd runs there, and that the user or the agent may open its socket.",
)
NO_SWITCH = _declare(
    "no-switch",
    meaning="No source shows the node on a switch.",
    remedy="Check that it is up, and that the fabric or the cloud knows it by this name.",
    causes=(NODE_UNKNOWN, LLDP_UNREAD),
)
IB_PARTIAL_SCAN = _declare(
    "ib-partial-scan",
    meaning="Part of the fabric did not answer the scan.",
    remedy="Look for an unresponsive switch or adapter at the end of the quoted path.",
)
IB_STALE_SCAN = _declare(
    "ib-stale-scan", meaning="The published fabric scan is older than `maxAge`.", remedy="Check the scan's pod."
)
LINKS_UNREAD = _declare(
    "links-unread",
    meaning="The counters or the state of some links could not be read, so those links were not judged.",
    remedy="Run the quoted program by hand, and mend what it complains of.",
)
LINK_IN_DOUBT = _declare(
    "link-in-doubt",
    meaning="A link's counters show errors, but not that it is erring now.",
    remedy="Read the counters again some minutes later, and give both readings or use `--history`.",
)
NO_FABRIC_SCAN = _declare(
    "no-fabric-scan", meaning="No fabric scan has been published.", remedy="Turn on `fabricScan` in the chart."
)
IB_NAMELESS_ADAPTERS = _declare(
    "ib-nameless-adapters",
    meaning="Some adapters' descriptions name no host.",
    remedy="Run `rdma-ndd` on their hosts, or give `--guid-map`.",
)
IB_DUPLICATE_NAME = _declare(
    "ib-duplicate-name",
    meaning="Two adapters have the same description, so two hosts go by one name.",
    remedy="Correct the host name of one, and restart `rdma-ndd` on it.",
)
IB_MIXED_FABRICS = _declare(
    "ib-mixed-fabrics",
    meaning="Some switches group the hosts another way, as a storage fabric does, and were left out.",
    remedy="Choose the compute fabric with `--ib-switches`, `--ib-exclude-switches` or `--ib-adapters`.",
)
IB_SEPARATE_FABRICS = _declare(
    "ib-separate-fabrics",
    meaning="There are several fabrics with no cable between them.",
    remedy="Nothing, if that is intended. Otherwise choose the compute fabric.",
)
IB_HOST_ON_SPINE = _declare(
    "ib-host-on-spine",
    meaning="A host is cabled straight to a spine or a core.",
    remedy="Leave it out with `--nodes` if it runs no jobs.",
)
IB_MISSING_LEAF = _declare(
    "ib-missing-leaf",
    meaning="A leaf group has fewer switches than most.",
    remedy="Look for a leaf that is off, unresponsive or uncabled.",
)
IB_MISCABLED = _declare(
    "ib-miscabled",
    meaning="A host has a cable to a leaf of another group than that of its rack.",
    remedy="Run `topolabel links`, which names the cable and its right port.",
)
IB_MISSING_CABLE = _declare(
    "ib-missing-cable",
    meaning="A host lacks a cable that its neighbours have.",
    remedy="Run `topolabel links`, which names the adapter and the port.",
    causes=(IB_MISCABLED,),
)
IB_MISSING_UPLINK = _declare(
    "ib-missing-uplink",
    meaning="A switch has fewer uplinks than its peers.",
    remedy="Run `topolabel links`, which names the ports.",
)
LLDP_UNCLEAR = _declare(
    "lldp-unclear",
    meaning="One port sees several switches, or a switch's table goes by a name that several have.",
    remedy="After recabling, the old neighbour is gone in about two minutes.",
)
LLDP_OTHER_NETWORK = _declare(
    "lldp-other-network",
    meaning="Some LLDP neighbours were taken to be no part of the compute fabric.",
    remedy="If that is wrong, choose the interfaces with `--ib-adapters`.",
)
UPPER_TIERS_UNSEEN = _declare(
    "lldp-upper-tiers-unseen",
    meaning="LLDP does not show the switches above some groups, which are taken to be one fabric.",
    remedy="For the upper tiers, add the switches' own neighbours, or use NetQ.",
)
CABLES_NOT_COMPARED = _declare(
    "cables-not-compared",
    meaning="Only one of two snapshots holds cables.",
    remedy="Take both with a fabric scan among the sources. Release 0.1.0 kept no cables.",
)

# Clouds and Kubernetes
PARTIAL_LISTING = _declare(
    "partial-listing",
    meaning="A saved cloud listing is one page of several, or Nscale's places and names are not of the same instances.",
    remedy="Save it again without `--max-items` or `--no-paginate`. On Nscale, a `nameMap` keeps the names steady.",
)
UNNAMED_INSTANCE = _declare(
    "unnamed-instance",
    meaning="No node runs on these instances, so they go by their ids.",
    remedy="Leave them out with `--nodes`.",
)
NO_INSTANCE_ID = _declare(
    "no-instance-id",
    meaning="A Kubernetes node has no provider id of this cloud.",
    remedy="Check the cloud controller, or give a `nameMap`.",
)
NO_REGION = _declare(
    "no-region", meaning="A Kubernetes node has no region label.", remedy="Give `--param region=NAME`."
)
NOT_PLACED = _declare(
    "not-placed",
    meaning="The cloud tells of no switch for any instance, or these nodes' metadata could not be read.",
    remedy="Check the project and the zone. Instances without a GPU fabric have no place. For `oci-imds`, check ssh.",
)
ITEM_SKIPPED = _declare(
    "item-skipped",
    meaning="An item of a cloud's listing has no id.",
    remedy="Save the listing whole, without a query or a projection.",
)
CLOUD_HOST_UNHEALTHY = _declare(
    "cloud-host-unhealthy",
    meaning="The cloud says that a host is unhealthy, under repair or unavailable. Its node keeps its labels.",
    remedy="Drain the node, and have the cloud repair or replace the host.",
)
CLOUD_RACK_DEGRADED = _declare(
    "cloud-rack-degraded",
    meaning="The cloud says that a reservation's sub-block or a GPU memory fabric is degraded.",
    remedy="Read the rack's GPUs to see which trays are hurt, and report it to the cloud.",
)
CLOUD_HEALTH_UNREAD = _declare(
    "cloud-health-unread",
    meaning="The cloud listed its instances, but its racks' health could not be read.",
    remedy="Allow the account to list sub-blocks or GPU memory fabrics, or give `--param health=false`.",
)
NVLINK_UNREADABLE = _declare(
    "nvlink-unreadable",
    meaning="Lambda's `nvlink` field lacks a domain or a clique.",
    remedy="Read the GPUs themselves, with the agent or `nvidia-smi`.",
)
NO_SUCH_LABELS = _declare(
    "no-such-labels",
    meaning="No node has any of the preset's labels.",
    remedy="Check the preset against `kubectl get nodes --show-labels`.",
)
PLACEHOLDER_ID = _declare(
    "placeholder-id",
    meaning="A cloud gives a word such as `unknown` in place of a switch's or a rack's id.",
    remedy="Check what labels the node, and that its machine type has a published topology.",
)
TIER_MISSING = _declare(
    "tier-missing",
    meaning="A cloud gives only part of a node's switch path.",
    remedy="Check the node's labels, or the cloud's listing. A new instance can lag.",
    causes=(PLACEHOLDER_ID,),
)
REPEATED_ID = _declare(
    "repeated-id",
    meaning="One id of a switch or a rack is used under several parents, so it names several groups.",
    remedy="If that is how the ids are given out, list the key in `localKeys`. If not, correct the odd nodes' labels.",
)
MIXED_DEPTHS = _declare(
    "mixed-depths",
    meaning="Some nodes have fewer switch tiers than others under the same top switch.",
    remedy="Nothing. On AWS the number of layers depends on the instance type.",
)
SHARED_ADDRESS = _declare(
    "shared-address",
    meaning="Instances in several networks have a node's address, and none is clearly the node's.",
    remedy="Set the node's `InstanceId` in Slurm, or give a `nameMap`.",
)
COMPUTE_DOMAIN_DIFFERS = _declare(
    "compute-domain-differs",
    meaning="A ComputeDomain gives a node another clique than its label does.",
    remedy="Run the agent, which reads the GPUs themselves.",
)
COMPUTE_DOMAINS_UNREAD = _declare(
    "compute-domains-unread",
    meaning="ComputeDomains could not be listed, so the labels were not cross-checked.",
    remedy="Grant the right to list them.",
)
COARSE_ACCELERATOR = _declare(
    "coarse-accelerator",
    meaning="Nodes are grouped by a rack id or a capacity block, which may hold several partitions.",
    remedy="Add `nvidia-smi` readings, and leave `acceleratorSource` at `auto`.",
)
WAITING_FOR_CLIQUE = _declare(
    "waiting-for-clique",
    meaning="A node has no clique yet, although its neighbours have one.",
    remedy="Check Fabric Manager there.",
    causes=(NODE_UNKNOWN,),
)
HELD_BY_ANOTHER = _declare(
    "held-by-another",
    meaning="The quarantine would take a node that someone else has drained. Their reason stays.",
    remedy="Nothing. If they return it while it is broken, it is taken then.",
)
RETURNED_BY_HAND = _declare(
    "returned-by-hand",
    meaning="A person returned a node that is still broken or has failed burn-in, so it is not taken again for that.",
    remedy="Mend the node, or drain it yourself.",
)
NOT_HELD = _declare(
    "not-held",
    meaning="`--release` names a node that the quarantine does not hold.",
    remedy="Check the name. Someone else's drain or taint is theirs to undo.",
)
NOT_IN_SCHEDULER = _declare(
    "not-in-scheduler",
    meaning="A node is broken, is blamed or has failed burn-in, but the scheduler has no node of that name.",
    remedy="Check that the sources and the logs spell it as the scheduler does.",
)
BLAME_UNREADABLE = _declare(
    "blame-unreadable",
    meaning="A node's `topolabel.io/blamed` annotation is damaged, or from a newer topolabel.",
    remedy="Upgrade the controller, or remove the annotation.",
)
CONDITION_FORBIDDEN = _declare(
    "condition-forbidden",
    meaning="The controller may not write the node condition NVLinkHealthy.",
    remedy="Allow it to patch nodes/status, or give it --no-condition.",
)
AGENT_NOT_READY = _declare(
    "agent-not-ready",
    meaning="A node's agent is not Ready, so its last reading does not count.",
    remedy="See that pod's log.",
)
AGENTS_UNCHECKED = _declare(
    "agents-unchecked",
    meaning="The agents' pods may not be listed, so a dead agent's reading would still count.",
    remedy="Allow `list` and `watch` on pods in the agents' namespace.",
)
PARTITION_REDRAWN = _declare(
    "partition-redrawn",
    meaning="Other nodes left a node's partition while its agent was not Ready, so its partition labels were removed.",
    remedy="Mend the agent. The labels return with its first reading.",
    causes=(NODE_UNKNOWN,),
)
NOT_IN_CLUSTER = _declare(
    "not-in-cluster",
    meaning="The sources name a node that the Kubernetes cluster lacks.",
    remedy="Check the name, or leave the node out with `--nodes`.",
)
OUTSIDE_TOPOLOGY = _declare(
    "outside-topology",
    meaning="Nodes lack a level's label, so the scheduler's topology leaves them out.",
    remedy="Mend the cause, or leave them out with `--nodes`.",
    causes=_UNFIT_TRAY,
)
LEVEL_DROPPED = _declare(
    "level-dropped",
    meaning="A level is missing on many nodes, or does not nest, so it is not used.",
    remedy="Leave those nodes out with `--nodes`.",
    causes=(NO_SWITCH,),
)
APART_FROM_GROUP = _declare(
    "apart-from-group",
    meaning="A few nodes are under another switch than the rest of their group. Kueue and KAI keep them apart from it.",
    remedy="Check their cables with `topolabel links`.",
)
OBJECT_NOT_OURS = _declare(
    "object-not-ours",
    meaning="Someone else made an object of the name that topolabel would give its own, so it is left alone.",
    remedy="Delete it, or choose another `name`.",
)
NO_MEMBERS = _declare(
    "no-members",
    meaning="A topology's `partition` or `podSelector` has no nodes, so the topology is flat.",
    remedy="Nothing, if that is intended. Otherwise check the name or the selector.",
)
YAML_AS_CONF = _declare(
    "yaml-as-conf",
    meaning="Slinky's ConfigMap key is named like a topology.conf, but holds several topologies.",
    remedy="Set `topologyConfigPath` to topology.yaml.",
)
WORKER_PASSED_OVER = _declare(
    "worker-passed-over",
    meaning="A Slinky worker runs on a node that the parameters or the sources leave out.",
    remedy="Check `nodeSelector`, `acceleratorDomainSourceLabel` and the sources.",
)
NO_WORKER_POD = _declare(
    "no-worker-pod",
    meaning="No Slinky worker pod runs on these nodes.",
    remedy="Nothing, if that is intended. Otherwise check `podSelector`.",
)
SLURM_NAMES_ASSUMED = _declare(
    "slurm-names-assumed",
    meaning="No Slinky worker pod was found, so Slurm's names are assumed to be the nodes'.",
    remedy="Give `namespace` or `podSelector`.",
)

# Slurm's file
BAD_NODE_NAME = _declare(
    "bad-node-name",
    meaning="No Slurm node can have this name, so it is left out.",
    remedy="Correct the name in the source.",
)
NO_BLOCK = _declare(
    "no-block",
    meaning="A node has no partition, so it is in no block, but Slurm can still give it jobs.",
    remedy="Run the drain command in the message.",
    causes=_UNFIT_TRAY,
)
BROKEN_IN_BLOCK = _declare(
    "broken-in-block",
    meaning="A broken or lone tray stays in its block, for the sake of Slurm 24.11 or of a guard.",
    remedy="Run the drain command in the message.",
    causes=_UNFIT_TRAY,
)
KEPT_FROM_OLD_FILE = _declare(
    "kept-from-old-file",
    meaning="No source places a node now, so it keeps its place from the old file.",
    remedy="If it is gone for good, delete it from the file, or leave it out of `--nodes`.",
    causes=_UNFIT_TRAY,
)
NO_LEAF = _declare(
    "no-leaf",
    meaning="A node is under no switch of the tree, so it gets one-node jobs at most.",
    remedy="Check its cables and its name on the fabric.",
    causes=(NO_SWITCH,),
)
SEPARATE_ROOTS = _declare(
    "separate-roots",
    meaning="The tree has several roots, which no job can span.",
    remedy="Set `TopologyParam=TopoOptional` if jobs must span them.",
)
_SHORT_BLOCK = (*_MISSING_TRAY, SHORT_PARTITION)
BASE_SIZE_LOWERED = _declare(
    "base-size-lowered",
    meaning="The base size is smaller than the largest block, so Slurm may split a job that one block could hold.",
    remedy="Mend the short partitions, or move to Slurm 25.05 or later.",
    causes=_SHORT_BLOCK,
)
BLOCK_LEFT_OUT = _declare(
    "block-left-out",
    meaning="A partition is too short for Slurm 24.11 and older, so its nodes are in no block.",
    remedy="Drain them, or give them a Slurm partition of their own.",
    causes=_SHORT_BLOCK,
)
JOB_SIZES_REFUSED = _declare(
    "job-sizes-refused",
    meaning="Short blocks make Slurm refuse some job sizes even when it is idle.",
    remedy="Run such jobs with a smaller `--segment`.",
    causes=_SHORT_BLOCK,
)
NEEDS_SLURM_25_05 = _declare(
    "needs-slurm-25.05",
    meaning="The file would not work on Slurm 24.11 and older, and the version is not known.",
    remedy="Give `--slurm-version`.",
    causes=_SHORT_BLOCK,
)
OLD_FILE_DAMAGED = _declare(
    "old-file-damaged",
    meaning="Part of the file being replaced could not be read, and is not kept.",
    remedy="Check that nothing of value was in that line.",
)
FILE_SHADOWED = _declare(
    "file-shadowed",
    meaning="Slurm 25.05 and later ignore `topology.conf` while `topology.yaml` is beside it.",
    remedy="Remove one of the two.",
)
TOPOLOGY_RENAMED = _declare(
    "topology-renamed",
    meaning="A named topology of the old file is gone.",
    remedy="Remove it from the Slurm partitions that name it, or keep it under `topologies`.",
)
TOPOLOGY_KEPT = _declare(
    "topology-kept",
    meaning="The old topology.yaml has other topologies, which are kept as they are and not brought up to date.",
    remedy="Nothing. To have one brought up to date, name it under `topologies`.",
)
INCLUDE_TAKEN_IN = _declare(
    "include-taken-in",
    meaning="The old file had an `Include`. The new one holds those lines itself.",
    remedy="Make later changes in the new file; the included one is no longer read.",
)
INCLUDE_UNREAD = _declare(
    "include-unread",
    meaning="A file that the topology file includes could not be read, so its lines were not audited.",
    remedy="Copy it beside the topology file, or audit on the controller's host.",
)
PLUGIN_CHANGED = _declare(
    "plugin-changed",
    meaning="The file is now for another topology plugin.",
    remedy="Set `TopologyPlugin` in `slurm.conf` to match.",
)
LOADED_DIFFERS = _declare(
    "loaded-differs",
    meaning="The controller holds another topology than the file does.",
    remedy="Run `scontrol reconfigure`, or give `--reconfigure`.",
)

# Burn-in
BURN_IN_LEFT_OUT = _declare(
    "burn-in-left-out",
    meaning="A node is busy, drained or broken, so the burn-in did not test it.",
    remedy="Test it later; `--older-than` picks it up.",
)
BURN_IN_NETWORK_ONLY = _declare(
    "burn-in-network-only",
    meaning="A node has no partner in a partition, so its NVLink to other nodes was not tested.",
    remedy="Add a source that reads the GPUs, or test it again once it shares a partition.",
)
BURN_IN_TEST_NOT_RUN = _declare(
    "burn-in-test-not-run",
    meaning="The scheduler did not run a test, or took it away. No node is blamed for that.",
    remedy="Run the burn-in in a reservation, or raise `--queue-timeout`.",
)
BURN_IN_DID_NOT_REPEAT = _declare(
    "burn-in-did-not-repeat",
    meaning="A test failed once, and its nodes passed afterwards.",
    remedy="Nothing, unless the same nodes do so in other runs.",
)
BURN_IN_UPLINKS_UNJUDGED = _declare(
    "burn-in-uplinks-unjudged",
    meaning="With only two racks and no earlier run, slow uplinks would slow every test between them alike.",
    remedy="Check the figure in the message, or give `--threshold network.busBandwidthGBps=…`.",
)
BURN_IN_THRESHOLD_UNFIT = _declare(
    "burn-in-threshold-unfit",
    meaning="A threshold is out of reach on one plane or at one size, or lets a slow test pass.",
    remedy="Give one for each plane, such as `network.busBandwidthGBps`, or none.",
)

# Audit
SLURM_WOULD_REFUSE = _declare(
    "slurm-would-refuse",
    meaning="The file would stop slurmctld.",
    remedy="Write it again with `topolabel generate slurm`.",
)
MANAGED_BY_BCM = _declare(
    "managed-by-bcm", meaning="Base Command Manager writes the file.", remedy="Make any fix in its `topologysettings`."
)
NOT_COMPARED = _declare(
    "not-compared",
    meaning="No source speaks of what this topology describes.",
    remedy="Add a source of partitions or of switches.",
)
NOT_IN_SOURCES = _declare(
    "not-in-sources",
    meaning="Slurm's topology has nodes that no source names.",
    remedy="Check that they are up, and that the sources cover them.",
)
NO_TOPOLOGY = _declare(
    "no-topology",
    meaning="Slurm has no block and no switch, so it ignores NVLink.",
    remedy="Set `TopologyPlugin`, and write the file.",
)
NODE_LISTED_TWICE = _declare(
    "node-listed-twice", meaning="A node is in several blocks, or under several leaves.", remedy="Write the file again."
)
BLOCK_SPANS_PARTITIONS = _declare(
    "block-spans-partitions", meaning="A block holds nodes that share no NVLink.", remedy="Write the file again."
)
PARTITION_IN_SEVERAL_BLOCKS = _declare(
    "partition-in-several-blocks", meaning="A partition is cut into several blocks.", remedy="Write the file again."
)
NODE_IN_NO_BLOCK = _declare(
    "node-in-no-block", meaning="A node is in a partition, but in no block.", remedy="Write the file again."
)
NODE_UNDER_NO_SWITCH = _declare(
    "node-under-no-switch",
    meaning="A node is on the fabric, but under no switch of the tree.",
    remedy="Write the file again.",
)
SWITCHES_DIFFER = _declare(
    "switches-differ",
    meaning="The tree, or the switch labels, group nodes otherwise than the fabric does.",
    remedy="Write the file or the labels again.",
)
SIZES_SPLIT_JOBS = _declare(
    "sizes-split-jobs",
    meaning="The base size lets Slurm split a job that one block could hold.",
    remedy="Use the `BlockSizes` in the message.",
)
SIZES_REFUSE_JOBS = _declare(
    "sizes-refuse-jobs",
    meaning="The sizes make Slurm refuse some jobs even when it is idle.",
    remedy="Use the `BlockSizes` in the message, or a smaller `--segment`.",
)
BROKEN_NOT_DRAINED = _declare(
    "broken-not-drained", meaning="A broken tray can still get jobs.", remedy="Run the drain command in the message."
)
PENDING_IN_BLOCK = _declare(
    "pending-in-block",
    meaning="A node in a block is waiting for Fabric Manager.",
    remedy="Wait, or drain it meanwhile.",
)
STALE_LABEL = _declare(
    "stale-label",
    meaning="A label is no longer true.",
    remedy="Run `topolabel label`, or check the agent or controller that should.",
)
MISSING_LABEL = _declare(
    "missing-label",
    meaning="A node lacks a label that it should have.",
    remedy="Run `topolabel label`, or check the agent or controller that should.",
)
