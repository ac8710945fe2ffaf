"""The server's watcher on a real API server. No controller runs, so the test writes what each would."""

import time

from tests.collectors.test_live import iso
from tests.collectors.test_workloads import NO_REPLACEMENT, Namespace, condition, ended, running
from tests.rigs import eventually, kubelet
from tests.support import save, shared
from topolabel.demo.incidents import xid
from topolabel.model.label_keys import BURN_IN
from topolabel.store import kernel_lines
from topolabel.store.database import Database
from topolabel.store.kernel_lines import KernelLine, KernelLines
from topolabel.store.verdicts import VerdictStore

ATTEMPT = "jobset.sigs.k8s.io/restart-attempt"
CRDS = {"workloads.kueue.x-k8s.io": "kueue.x-k8s.io_workloads", "jobsets.jobset.x-k8s.io": "jobset.x-k8s.io_jobsets"}
URLS = {"Job": "batch/v1", "JobSet": "jobset.x-k8s.io/v1alpha2", "Workload": "kueue.x-k8s.io/v1beta2"}
NODES = ("gpu-1", "gpu-2", "gpu-3")
TRACEBACK = ("Traceback (most recent call last):", '  File "train.py", line 3, in <module>', "KeyError: 'lr'")


class Scene(Namespace):
    def __init__(self, kube):
        super().__init__(kube)
        self.now = int(time.time())
        self.logs = {}
        self.read = set()

    def log(self, pod, query):
        self.read.add(pod)
        return self.logs.get(pod, f"{iso(self.now - 500)} started\n")

    def url(self, reference):
        return (
            f"/apis/{URLS[reference['kind']]}/namespaces/{self.name}/{reference['kind'].lower()}s/{reference['name']}"
        )

    def set(self, reference, **status):
        self.kube.api("PATCH", f"{self.url(reference)}/status", {"status": status})

    def job(self, name, owner=None, began=600, **metadata):
        return self.add("Job", name, owner, {"startTime": iso(self.now - began)}, **metadata)

    def dead_pod(self, name, node, job, began=600, died=300, **metadata):
        return self.pod(name, node, job, ended(began=self.now - began, at=self.now - died), **metadata)

    def fail(self, job, ago=300):
        kinds = ("FailureTarget", "Failed")
        self.set(job, conditions=[condition(kind, "BackoffLimitExceeded", self.now - ago) for kind in kinds])

    def remove(self, *references):
        for each in references:
            pod = f"/api/v1/namespaces/{self.name}/pods/{each['name']}?gracePeriodSeconds=0"
            self.kube.api("DELETE", pod if each["kind"] == "Pod" else f"{self.url(each)}?propagationPolicy=Background")

    def events(self):
        return self.kube.api("GET", f"/api/v1/namespaces/{self.name}/events")["items"]

    def told_of(self):
        return sorted(f"{each['involvedObject']['kind']}/{each['involvedObject']['name']}" for each in self.events())

    def message(self, name):
        said = (each["message"] for each in self.events() if each["involvedObject"]["name"] == name)
        return " | ".join(sorted(said))

    def failed_job(self, name, owner=None, ago=300):
        job = self.job(name, owner, began=ago + 300)
        self.dead_pod(name, "gpu-1", job, began=ago + 300, died=ago)
        self.fail(job, ago)
        return job

    def settle(self, name):
        """One more failure, whose Event shows that all before it have been looked at."""
        self.failed_job(name)
        eventually(lambda: self.message(name), f"the Event of {name}")


def a_job_that_takes_its_pods_along(scene):
    job = scene.job("brief")
    peer = scene.pod("brief-1", "gpu-2", job, running(scene.now - 600))
    scene.logs["brief-0"] = "".join(f"{iso(scene.now - 301)} {line}\n" for line in TRACEBACK)
    first = scene.dead_pod("brief-0", "gpu-1", job)
    eventually(lambda: {"brief-0", "brief-1"} <= scene.read, "the copying of both logs, before the Job has failed")
    scene.remove(first, peer)
    scene.fail(job)
    scene.remove(job)
    return ["Job/brief"]


def a_job_set_that_restarts_and_then_fails(scene):
    job_set = scene.add("JobSet", "train")
    workload = scene.add("Workload", "queued", job_set, {"conditions": [condition("Admitted", "A", scene.now - 900)]})
    for attempt, (began, died, node) in enumerate([(900, 700, "gpu-3"), (690, 300, "gpu-2")]):
        labels = {ATTEMPT: str(attempt)}
        jobs = [scene.job(f"train-{n}", job_set, began, labels=labels) for n in (0, 1)]
        pods = [scene.dead_pod(job["name"], node, job, began, died, labels=labels) for job in jobs]
        for job in jobs:
            scene.fail(job, died)
        if not attempt:
            scene.set(job_set, restarts=1)
            scene.remove(*pods, *jobs)
    scene.set(job_set, conditions=[condition("Failed", "ReachedMaxRestarts", scene.now - 299)])
    finished = condition("Finished", "Failed", scene.now - 298)
    scene.set(workload, conditions=[condition("Admitted", "A", scene.now - 900), finished])
    return ["JobSet/train"] * 2


def evictions(scene):
    admitted = condition("Admitted", "A", scene.now - 600)
    for name, reason, died in (
        ("lost", "NodeFailures", 305),
        ("preempted", "Preempted", 295),
        ("both", "NodeFailures", 300),
    ):
        job = scene.job(name)
        scene.dead_pod(name, "gpu-2", job, died=died)
        evicted = condition("Evicted", reason, scene.now - 300, message=NO_REPLACEMENT)
        workload = scene.add("Workload", name, job, {"conditions": [admitted, evicted]})
        if name == "both":
            scene.fail(job, 299)
        if name == "lost":
            again = [
                condition("Admitted", "A", scene.now - 290),
                condition("Evicted", "QuotaReserved", scene.now - 290, "False", f"Previously: {NO_REPLACEMENT}"),
            ]
            eventually(lambda: scene.message("lost"), "the eviction's Event")
            scene.set(workload, conditions=again)
            scene.dead_pod("lost-again", "gpu-1", job, began=280, died=250)
            scene.fail(job, 250)
    scene.add("Workload", "replaced", None, {"conditions": [condition("Finished", "OutOfSync", scene.now - 300)]})
    return ["Job/lost", "Job/lost", "Job/both"]


def test_each_failed_run_gets_one_verdict_and_one_event_whatever_happens_to_the_server(kube, daemon, tmp_path):
    for name in CRDS:
        url = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"
        kube.request("DELETE", url)
        eventually(lambda url=url: kube.request("GET", url).status == 404, f"the removal of {name}")
    kube.add_nodes({name: {} for name in NODES})
    scene, unwatched = Scene(kube), Scene(kube)
    settings = f"verdicts: {{namespaces: [{scene.name}], wait: 500ms, discoveryInterval: 500ms}}"
    config, database = save(tmp_path, "config.yaml", settings), tmp_path / "verdicts.db"

    def start():
        server = daemon("serve", "--watch-workloads", f"--config={config}", f"--db={database}")
        eventually(lambda: "gets a verdict from now on" in server.log.read_text(), "the watcher's start")
        return server

    def stored():
        return VerdictStore(Database(str(database))).rows()

    with kubelet.serving(kube, *NODES, log=scene.log):
        server = start()
        unwatched.failed_job("elsewhere")
        scene.failed_job("ancient", ago=2 * 86400)
        burn_in = scene.job("burn-in", labels={BURN_IN: "0badcafe"})
        scene.dead_pod("burn-in-0", "gpu-1", burn_in, labels={BURN_IN: "0badcafe"})
        scene.fail(burn_in)
        expected = a_job_that_takes_its_pods_along(scene)
        nightly = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "1"}
        expected += [f"Job/{scene.failed_job(f'array-{n}', nightly)['name']}" for n in range(30)]
        eventually(lambda: scene.told_of() == sorted(expected), "31 Events")
        assert "because of the program (application). Drain nothing." in scene.message("brief")
        assert " error " not in server.log.read_text()

        kube.install_crds(*(shared(f"crds/{file}.yaml") for file in CRDS.values()))
        eventually(lambda: all(f"/{name.split('.')[0]}\n" in server.log.read_text() for name in CRDS), "the new kinds")
        line = KernelLine(time=scene.now - 710, sequence=1, text=xid(79, "GPU has fallen off the bus."))
        kube.patch("gpu-3", annotations={kernel_lines.ANNOTATION: kernel_lines.dumps(KernelLines(lines=[line]))})
        kube.api("DELETE", "/api/v1/nodes/gpu-3")
        expected += a_job_set_that_restarts_and_then_fails(scene) + evictions(scene)
        scene.settle("first")
        expected += ["Job/first"]
        eventually(lambda: len(stored()) == len(scene.events()) >= len(expected), "every verdict")
        assert scene.told_of() == sorted(expected)
        assert [each.split(". ")[-1] for each in scene.message("train").split(" | ")] == [
            "Drain gpu-3.",
            "Drain nothing.",
        ]
        before = stored()

        # As if it had been killed between storing one verdict and writing its Event.
        server.kill()
        lost = next(each for each in scene.events() if each["involvedObject"]["name"] == "array-0")
        kube.api("DELETE", f"/api/v1/namespaces/{scene.name}/events/{lost['metadata']['name']}")
        scene.failed_job("meanwhile", ago=7200)
        server = start()
        scene.settle("second")
        expected += ["Job/meanwhile", "Job/second"]
        eventually(lambda: len(scene.events()) >= len(expected), "the catching up")
        assert scene.told_of() == sorted(expected)
        assert scene.message("array-0") == lost["message"]
        assert set(before) < set(stored())
        assert len(stored()) == len(expected)

        server.kill()
        patient = daemon(
            "serve",
            "--watch-workloads",
            f"--config={save(tmp_path, 'slow.yaml', settings.replace('wait: 500ms', 'wait: 1h'))}",
            f"--db={database}",
        )
        eventually(lambda: "gets a verdict from now on" in patient.log.read_text(), "the watcher's start")
        scene.failed_job("waiting")
        eventually(lambda: "waiting" in scene.read, "the copying of its log")
        patient.terminate()
        expected += ["Job/waiting"]
        assert scene.told_of() == sorted(expected)

        for file in tmp_path.glob("verdicts.db*"):
            file.write_text("damaged" * 1000)
        server = start()
        scene.settle("third")
        assert scene.told_of() == sorted([*expected, "Job/third"])
        assert "cannot use it as a database" in server.log.read_text()
        assert server.status("/v2/offenders") == 503
    assert not unwatched.events()
