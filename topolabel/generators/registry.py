"""Every output of `topolabel generate`. Each is one module and one line here.

The module's docstring is its help. It has `generate(snapshot, request) -> Generated`, and may have `OPTIONS`.
The first four need more than that, so they have commands of their own in `cli/commands/generate/`.
"""

GENERATORS = {
    "slurm": "topolabel.generators.slurm",
    "labels": "topolabel.generators.labels",
    "slinky": "topolabel.generators.slinky",
    "nfd": "topolabel.generators.nfd",
    "graph": "topolabel.generators.graph",
    "kueue": "topolabel.generators.kueue",
    "kai": "topolabel.generators.kai",
    "volcano": "topolabel.generators.volcano",
    "imex": "topolabel.generators.imex",
    "nvl-domains": "topolabel.generators.nvl_domains",
}

# The outputs that the controller can keep current, by Topograph's names. `k8s` is the labels.
ENGINES = ("k8s", "slurm", "slinky", "nfd", "graph", "kueue", "kai", "volcano")
