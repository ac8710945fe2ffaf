"""What a Kubernetes cluster knows of its nodes."""
