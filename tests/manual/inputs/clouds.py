"""Saved listings of GCP and OCI, and a simulated GCP to which the page's live command is sent."""

import json

from tests.manual.transcripts import Shell
from tests.rigs import clouds
from tests.support import save, script


def prepare(folder, request):
    request.getfixturevalue("monkeypatch").setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", clouds.TOKEN)
    gcp, oci, ailing = clouds.Gcp(), clouds.Oci(), clouds.Gcp()
    for cloud in (gcp, oci, ailing):
        cloud.reset(clouds.machines(racks=2))
    listed = (f"echo 'NodeName={each.name} CPUTot=4 Gres=gpu:4 State=IDLE'" for each in gcp.machines)
    script(request.getfixturevalue("tools") / "scontrol", "\n".join(listed))
    ailing.machines[0].is_sick, ailing.sick_racks = True, {"rack-000001"}
    for name, reply in zip(("gcp-instances.json", "gcp-sub-blocks.json"), ailing.saved()["cli"], strict=True):
        save(folder, name, json.dumps(reply))
    hosts = [oci.item(each) | {"instanceId": f"ocid1.instance.oc1.iad.example{each.number}"} for each in oci.machines]
    save(folder, "compute-hosts.json", json.dumps({"items": hosts}))

    def shell(command):
        if "--provider" not in command:
            return Shell()(command)
        with gcp.serving() as url:
            return Shell()(f"{command} --param url={url}")

    return shell
