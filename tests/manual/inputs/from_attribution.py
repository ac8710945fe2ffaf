"""The same server as on the service's page."""

from tests.manual.inputs.service import prepare

__all__ = ["prepare"]
