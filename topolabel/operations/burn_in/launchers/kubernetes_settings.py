"""The config's `burnIn.kubernetes`."""

from topolabel.base.settings import Settings


class KubernetesLaunchSettings(Settings):
    namespace: str | None = None
