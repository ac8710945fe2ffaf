"""The image, built by buildah on the base that install-image.sh makes, and run as near to a pod as can be had.

There is no container runtime, so `_ENTER` gives it what the chart asks one for: a read-only root, the pod's volumes
and service account, the image's own user and environment, no capabilities, and process id 1.
"""

import json
import os
import signal
import subprocess
from pathlib import Path

from tests.rigs import HOME, program
from tests.support import ROOT, save

_STORE = ["--root", HOME / "images/root", "--runroot", HOME / "images/run", "--storage-driver", "vfs"]
_NAME = "localhost/topolabel:test"
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_ENTER = """
set -e
root=$1 user=$2
shift 2
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount -t proc proc "$root/proc"
while [ "$1" != -- ]; do
  mount --bind -o "$3" "$1" "$root$2"
  shift 3
done
shift
exec setpriv --no-new-privs chroot --userspec="$user" --groups= "$root" /usr/bin/env -i "$@"
"""


def _buildah(*arguments):
    done = subprocess.run([program("buildah"), *_STORE, *arguments], capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout.strip()


class Image:
    def __init__(self):
        flags = "--isolation=chroot --pull-never --build-arg=BASE=localhost/topolabel-base"
        _buildah("build", *flags.split(), "-f", ROOT / "Containerfile", "-t", _NAME, ROOT)
        self.config = json.loads(_buildah("inspect", "--type=image", _NAME))["OCIv1"]["config"]
        self._container = _buildah("from", "--pull-never", _NAME)
        self.root = Path(_buildah("mount", self._container))

    def remove(self):
        _buildah("rm", self._container)
        _buildah("rmi", _NAME)

    def command(self, words, environment=None, mounts=()):
        """Each mount is (a local path, its place in the image, `ro` or `rw`)."""
        binds = []
        for source, place, mode in [*((f"/dev/{name}", f"/dev/{name}", "rw") for name in ("null", "urandom")), *mounts]:
            place = place.replace("/var/run/", "/run/")  # the image's link between them leads out of its root
            point = self.root / place.lstrip("/")
            if Path(source).is_dir():
                point.mkdir(parents=True, exist_ok=True)
            elif not point.exists():
                save(self.root, place.lstrip("/"), "")
            binds += [source, place, mode]
        variables = [*self.config["Env"], *(f"{name}={value}" for name, value in (environment or {}).items())]
        unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
        return [*unshare, "sh", "-c", _ENTER, "sh", self.root, self.config["User"], *binds, "--", *variables, *words]

    def pod_command(self, release, pod, folder, mounts=()):
        """The pod's container. Like a real one, it has no kubeconfig and finds the cluster by its service account."""
        (container,) = pod["spec"]["containers"]
        account = folder / f"account-{pod['metadata']['name']}"
        save(account, "token", release.token(pod))
        save(account, "ca.crt", (release.kube.folder / "tls.crt").read_text())
        mounts = [*mounts, (account, _ACCOUNT, "ro")]
        read_only = {mount["mountPath"] for mount in container["volumeMounts"] if mount.get("readOnly")}
        for place, source in release.mount(pod).items():
            if group := pod["spec"]["securityContext"].get("fsGroup"):
                os.chown(source, 0, group)
                source.chmod(0o2775)
            mounts.append((source, place, "ro" if place in read_only else "rw"))
        cluster = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": release.kube.port}
        return self.command(
            [*self.config["Entrypoint"], *container["args"]], release.environment(pod) | cluster, mounts
        )


def inner_process(daemon):
    """The id, outside, of the container's process 1."""
    found = subprocess.run(["pgrep", "--parent", str(daemon.process.pid)], capture_output=True, text=True, check=True)
    return int(found.stdout)


def stop(daemon):
    """As a kubelet does. Gives the exit status."""
    os.kill(inner_process(daemon), signal.SIGTERM)
    return daemon.process.wait(60)
