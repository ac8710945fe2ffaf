"""The long-running parts: the agent, the controller and the fabric scan."""
