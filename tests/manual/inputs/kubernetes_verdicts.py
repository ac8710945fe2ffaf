"""A Job that an NVLink failed, on a real API server, and the server that has judged it."""

from contextlib import ExitStack

from tests.rigs import eventually, kubelet, program
from tests.server.test_failed_workloads import Scene
from tests.support import save
from topolabel.demo.incidents import link_down, packet_loss
from topolabel.store import kernel_lines
from topolabel.store.kernel_lines import KernelLine, KernelLines

NAMESPACE = "research"
LINES = {"a01": packet_loss(), "a02": link_down(14), "a03": packet_loss()}


def prepare(folder, request):
    kube, daemon, tools = map(request.getfixturevalue, ("kube", "daemon", "tools"))
    (tools / "kubectl").symlink_to(program("kubectl"))
    kube.add_nodes({name: {} for name in LINES})
    kube.add_namespace(NAMESPACE)
    kube.request("POST", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", {"metadata": {"name": "default"}})
    scene = Scene(kube)
    scene.name = NAMESPACE
    stack = ExitStack()
    request.addfinalizer(stack.close)
    stack.enter_context(kubelet.serving(kube, *LINES, log=scene.log))

    job = scene.job("train")
    stack.callback(scene.remove, job)
    for node, text in LINES.items():
        forwarded = KernelLines(lines=[KernelLine(time=scene.now - 310, sequence=1, text=text)])
        kube.patch(node, annotations={kernel_lines.ANNOTATION: kernel_lines.dumps(forwarded)})
        scene.dead_pod(f"train-{node}", node, job)
    scene.fail(job)
    config = save(folder, "server.yaml", f"verdicts: {{namespaces: [{NAMESPACE}], wait: 100ms}}")
    daemon("serve", "--watch-workloads", f"--config={config}", f"--db={folder}/server.db")
    eventually(lambda: scene.message("train"), "the Event")
