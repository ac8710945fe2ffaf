"""A stand-in for scontrol, which keeps a file for each of the demo's trays. All are idle at first."""

from tests.support import save, script
from topolabel.demo import cluster

_SCONTROL = r"""
cd "$(dirname "$0")/nodes"
case "$*" in
  "show nodes"*) cat *;;
  *"show node "*) cat "${@: -1}";;
  update*)
    node=${2#NodeName=}
    case $3 in
      State=DRAIN) printf 'NodeName=%s\n   State=IDLE+DRAIN\n   %s\n' "$node" "$4" >"$node";;
      State=RESUME) printf 'NodeName=%s\n   State=IDLE\n' "$node" >"$node";;
    esac
    sed -i '/^   Comment=/d' "$node"
    echo "   ${@: -1}" >>"$node";;
  *) exit 1;;
esac
"""


def prepare(folder, request):
    tools = request.getfixturevalue("tools")
    for name in cluster.example().hosts:
        save(tools, f"nodes/{name}", f"NodeName={name}\n   State=IDLE\n")
    script(tools / "scontrol", _SCONTROL)
