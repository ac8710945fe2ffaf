"""Takes bad nodes out of service, and returns repaired ones."""

from topolabel.operations.quarantine.target import QuarantineTarget, after_verdicts, rules_of

__all__ = ["QuarantineTarget", "after_verdicts", "rules_of"]
