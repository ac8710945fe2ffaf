import bz2
import gzip
import itertools
import lzma
import re

import pytest

from tests.support import RACK_A, RACK_B, codes, discover, found, run, save, states
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster

ZERO = "00000000-0000-0000-0000-000000000000"
FORMS = {
    "text": dumps.smi_text,
    "xml": dumps.smi_xml,
    "csv": lambda host: f"{dumps.CSV_QUERY}\n{dumps.smi_csv(host)}",
    "headerless": dumps.smi_csv,
    "grep": lambda host: "".join(re.findall(r".*(?:State|Status|Clique|Cluster).*\n", dumps.smi_text(host))),
}


def interleaved(outputs):
    rows = itertools.zip_longest(*([f"{host}: {line}\n" for line in text.splitlines()] for host, text in outputs))
    return "".join(line for row in rows for line in row if line)


def gathered(outputs):
    alike = {}
    for host, text in outputs:
        alike.setdefault(text, []).append(host)
    return "".join(f"{'-' * 15}\n{','.join(hosts)} ({len(hosts)})\n{'-' * 15}\n{text}" for text, hosts in alike.items())


SAVED = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "xz": lambda text: lzma.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "spaces": lambda text: text.expandtabs().encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n").encode(),
    "title": lambda text: f"Cluster: prod\nGPU survey, week 12\n\n{text}".encode(),
    "prompts": lambda text: f"\x1b[1;32mroot@head1\x1b[0m:~# clush -a nvidia-smi\n{text}root@head1:~# ".encode(),
    "colour": lambda text: re.sub(r"(?m)^(\S+: )", "\x1b[94m\\1\x1b[0m", text).encode(),
    "ssh warnings": lambda text: re.sub(
        r"(?m)^(r001-c02: )",
        r"\1Warning: Permanently added 'r001-c02' (ED25519) to the list of known hosts.\n\1",
        text,
        count=1,
    ).encode(),
    "upper-case UUIDs": lambda text: re.sub(r"\w{8}(-\w{4}){3}-\w{12}", lambda m: m[0].upper(), text).encode(),
    "code fence": lambda text: f"```\n{text}```\n".encode(),
    "semicolons": lambda text: text.replace(", ", ";").encode(),
}


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(2, trays=4)
    for name, condition in (("r001-c01", "pending"), ("r002-c01", "lost"), ("r002-c02", "hgx")):
        cluster.hosts[name].condition = condition
    return cluster


def expected(cluster):
    words = {"pending": "pending", "lost": "failed", "hgx": "no-nvlink"}
    return {name: words.get(host.condition, host.partition) for name, host in cluster.hosts.items()}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("collect", [dumps.behind_pdsh, interleaved, gathered])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_however_collected_and_saved(tmp_path, cluster, form, collect, saved):
    text = collect([(name, FORMS[form](host)) for name, host in cluster.hosts.items()])
    assert states(discover("--from", save(tmp_path, "all.txt", SAVED[saved](text)))) == expected(cluster)


@pytest.mark.parametrize("form", FORMS)
def test_a_directory_of_files_named_after_hosts(tmp_path, cluster, form):
    for name, host in cluster.hosts.items():
        save(tmp_path, f"{name}.out", FORMS[form](host))
    save(tmp_path, "README", "Collected before the upgrade.\n")
    save(tmp_path, "r009-c01.out", "")
    save(tmp_path, "r009-c02.xml", dumps.smi_xml(cluster.hosts["r001-c02"])[:300])
    assert states(discover("--from", tmp_path)) == expected(cluster) | {"r009-c01": "unknown", "r009-c02": "unknown"}
    assert "file-skipped" in codes(run("show", "--from", tmp_path))


def test_each_host_keeps_its_own_gpu_uuids(cluster):
    nodes = discover("--from", "-", stdin=dumps.nvidia_smi(cluster))["nodes"]
    assert all(gpu["uuid"] in dumps.smi_csv(cluster.hosts[node["name"]]) for node in nodes for gpu in node["gpus"])


@pytest.mark.parametrize(
    ("rows", "state"),
    [
        ([f"{RACK_A}, 32766"], f"{RACK_A}.32766"),
        ([f"4, {RACK_A}"], f"{RACK_A}.4"),
        ([f"{ZERO}, 0"], "no-nvlink"),
        (["N/A, N/A"], "unknown"),
        (["[N/A], [N/A]"], "unknown"),
        ([f"{RACK_A}, 1", "N/A, N/A"], "unknown"),
        ([f"{RACK_A}, 1", f"{RACK_A}, 2"], "split"),
        ([f"{RACK_A}, 1", f"{RACK_B}, 1"], "split"),
        ([f"{RACK_A}, 1", RACK_A[:20]], "unknown"),
        ([f"Completed, Insufficient Resources, {ZERO}, 0"], "failed"),
        ([f"Completed, Success, {RACK_A}, 1", "In Progress, N/A, N/A, N/A"], "pending"),
        ([f"{RACK_A}, 1", "Unable to determine the device handle for GPU0009:01:00.0: Unknown Error"], "failed"),
        (["NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."], "unknown"),
        (["bash: line 1: nvidia-smi: command not found"], "unknown"),
        (["Segmentation fault"], "unknown"),
        (["    CliqueId : 1", "    CliqueId : 2", f"    ClusterUUID : {RACK_A}"], "split"),
    ],
)
def test_what_a_reading_means(rows, state):
    text = "".join(f"n1: {row}\n" for row in rows) + f"n2: {RACK_B}, 9\n"
    assert states(discover("--from", "-", stdin=text)) == {"n1": state, "n2": f"{RACK_B}.9"}


def test_hosts_that_only_the_tool_names_are_unknown():
    text = (
        f"n1: {RACK_A}, 0\nclush: n[2-3] (2): exited with exit code 255\npdsh@head: n4: ssh exited with exit code 255\n"
    )
    snapshot = discover("--from", "-", stdin=text)
    assert found(snapshot, "node-unknown") == ["n2", "n3", "n4"]
    assert found(snapshot, "clique-zero") == ["n1"]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    "text",
    [
        f"n1: {RACK_A}.1\nn[2-3]: {RACK_B}.1\n",
        f"Host, Notes, Partition\nn1, new, {RACK_A}.1\nn2, , {RACK_B}.1\nn3, , {RACK_B}.1\n",
        f'node\tnvidia.com/gpu.clique\nn1\t{RACK_A}.1\n"n[2,3]"\t{RACK_B}.1\n'.replace('"n[2,3]"', "n[2-3]"),
        f"hostname, ClusterUUID, CliqueId\nn1, {RACK_A}, 1\nn2, {RACK_B}, 1\nn3, {RACK_B}, 1\n",
        f'{{"n1": "{RACK_A}.1",\n "n2": "{RACK_B}.1",\n "n3": "{RACK_B}.1"}}\n',
        "Node  GPU  Status   Cluster UUID  Clique ID\n----- ---- -------- ------------- ---------\n"
        + f"n1    0    Success  {RACK_A}  1\nn2 0 Success {RACK_B} 1\nn3    0    Success  {RACK_B}  1\n",
    ],
    ids=["lines", "csv", "tsv", "uuid columns", "json", "bcm"],
)
def test_maps_and_tables(tmp_path, text, saved):
    snapshot = discover("--from", save(tmp_path, "map.txt", SAVED[saved](text)))
    assert states(snapshot) == {"n1": f"{RACK_A}.1", "n2": f"{RACK_B}.1", "n3": f"{RACK_B}.1"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "bad.txt: the file is empty"),
        ("\nDear team,\nplease reboot\n", "bad.txt:2: not recognised"),
        (bytes(range(256)), "bad.txt:1: not recognised"),
        (gzip.compress(b"n1: rack1\n" * 99, mtime=0)[:30], "cut short"),
        ("n1: rack1\nn2: rack1\nn3 has gone\n", "bad.txt:3: expected `host: partition-id`"),
        ("n1: 32766\n", "bad.txt:1: 32766 is every rack's default clique"),
        ("host,partition\nn1;rm,rack1\n", "bad.txt:2: 'n1;rm' is not a host name"),
        ('{"format": 1,\n"nodes": [', "bad.txt:2: the JSON is cut short"),
        ("<nvidia_smi_log>\n<gpu>\n", "bad.txt:2: the XML is cut short"),
        ('<!DOCTYPE x [<!ENTITY a "b">]>\n<nvidia_smi_log>\n&a;</nvidia_smi_log>', "bad.txt:3: bad XML"),
        (f"{RACK_A}, 1\n" * 72, "several nodes' GPUs with no host names"),
        (f"0: {RACK_A}, 1\n1: {RACK_A}, 1\n", "task numbers"),
    ],
)
def test_bad_input_names_the_file_the_line_and_the_cause(tmp_path, content, message):
    result = run("discover", "--from", save(tmp_path, "bad.txt", content), exit=2)
    assert message in result.stderr
    assert not result.stdout


def test_a_spreadsheets_quotes(cluster):
    quoted = "".join('"' + line.replace(", ", '","') + '"\n' for line in dumps.nvidia_smi(cluster).splitlines())
    assert states(discover("--from=-", stdin=quoted)) == expected(cluster)


def test_standard_input_needs_a_host():
    assert "HOST=FILE" in run("discover", "--from", "-", stdin=f"{RACK_A}, 1\n", exit=2).stderr
    assert states(discover("--from", "n7=-", stdin=f"{RACK_A}, 1\n")) == {"n7": f"{RACK_A}.1"}


@pytest.mark.parametrize("last", ["fabric.status", "fabric.cliqueId"])
def test_a_header_that_ends_in_a_fabric_field_is_not_joined_to_the_first_row(last):
    header, row = ("fabric.cliqueId, fabric.status", "1, Success") if last == "fabric.status" else (last, "1")
    text = f"host, fabric.clusterUuid, {header}\nn1, {RACK_A}, {row}\nn2, {RACK_A}, {row}\n"
    assert states(discover("--from=-", stdin=text)) == dict.fromkeys(["n1", "n2"], f"{RACK_A}.1")
