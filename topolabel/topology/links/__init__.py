"""Which cables are down, slow, erring or in the wrong port. `docs/links.md` has the rules."""
