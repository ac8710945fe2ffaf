"""A test for `burn-in --run` that prints nccl-tests' table. Each line of the file `faults` beside it spoils some."""

from tests.support import script

# A line is a node's name or the start of several, a plane or `any`, and a bandwidth or a shell command.
_BODY = r"""
folder=$(dirname "$0")
echo "$TOPOLABEL_ROUND $TOPOLABEL_PLANE $TOPOLABEL_NODES" >>"$folder/calls"
bandwidth=$([ "$TOPOLABEL_PLANE" = nvlink ] && echo 840 || echo 190)
bandwidth=$((bandwidth + $(cksum <<<"$TOPOLABEL_NODES" | cut -c1) - 5))
while read -r node plane what; do
  [[ ,$TOPOLABEL_NODES == *,$node* && $plane =~ ^(any|$TOPOLABEL_PLANE)$ ]] || continue
  [[ $what =~ ^[0-9]+$ ]] && bandwidth=$what || eval "$what"
done <"$folder/faults"
echo "#       size       count   type  redop  root   time   algbw   busbw #wrong   time   algbw   busbw #wrong"
echo "  8589934592  2147483648  float    sum    -1  19100  449.73  $bandwidth.00  ${wrong:-0}  19050  450.92  $bandwidth.10  0"
echo "# Out of bounds values : 0 OK"
"""


class StandIn:
    def __init__(self, folder):
        self.path = folder / "stand-in"
        script(self.path, _BODY)
        self.spoil()

    def spoil(self, *faults):
        """It also forgets the calls so far."""
        self.path.with_name("faults").write_text("".join(f"{fault}\n" for fault in faults))
        self.path.with_name("calls").write_text("")

    def calls(self):
        lines = map(str.split, self.path.with_name("calls").read_text().splitlines())
        return [(int(round), plane, nodes.split(",")) for round, plane, nodes in lines]

    def nodes(self):
        return {name for _, _, nodes in self.calls() for name in nodes}
