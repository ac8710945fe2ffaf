"""The ordinary states of an 8-rack cluster, each with a finding that must report it."""

from topolabel.demo.cluster import Cluster


def _set(cluster, hosts, condition):
    for host in hosts:
        host.condition = condition


def _nameless(cluster):
    for adapter in [key for key in cluster.devices if " mlx5_" in key][::8]:
        cluster.forget_name(adapter)


def _split(cluster):
    cluster.repartition(cluster.rack("r002")[:9], 1)
    cluster.repartition(cluster.rack("r002")[9:], 2)


def _dead_uplink(cluster):
    leaf = cluster.devices["leaf-r001-0"]
    cluster.pull(leaf, max(leaf.ports))


SCENARIOS = {
    "healthy": (lambda c: None, None),
    "two-tray rack": (lambda c: c.power_off(c.rack("r004")[2:]), "short-partition"),
    "9 + 9 split": (_split, "split-domain"),
    "tray alone in a repair partition": (lambda c: c.repartition(c.rack("r003")[4:5], 7), "short-partition"),
    "rack of HGX hosts": (lambda c: _set(c, c.rack("r008"), "hgx"), "no-block"),
    "waiting tray": (lambda c: _set(c, c.rack("r005")[:1], "pending"), "node-pending"),
    "dead host link": (lambda c: c.unplug("r001-c01 mlx5_0"), "ib-missing-cable"),
    "dead uplink": (_dead_uplink, "ib-missing-uplink"),
    "nameless adapters": (_nameless, "ib-nameless-adapters"),
    "management host on a spine": (lambda c: c.add_adapter("ufm01", "mlx5_0", "spine-p1-1"), "ib-fabric-only-hosts"),
    "first rack off": (lambda c: c.power_off(c.rack("r001")), None),
}


def scenario(name, **shape):
    cluster = Cluster(**shape)
    SCENARIOS[name][0](cluster)
    return cluster
