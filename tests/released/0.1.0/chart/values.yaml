image:
  # No image is published. `make image IMAGE=...` builds one.
  name: localhost/topolabel:0.1.0
  pullPolicy: IfNotPresent
  pullSecrets: []

# Render the Namespace too, for `helm template`.
createNamespace: false
logFormat: text

labels:
  hold: 10m
  gpuClique: auto
  profile: default

# auto, or an ordered list of clique, ultraserver and capacity-block. Needs the controller and agent.reportOnly.
acceleratorSource: auto

agent:
  enabled: true
  reportOnly: false
  interval: 30s
  timeout: 20s
  # The NVIDIA runtime mounts nvidia-smi into the pod. Use "" where it is the default runtime.
  runtimeClassName: nvidia
  priorityClassName: ""
  admissionPolicy: true
  # The agent runs on nodes that have any one of these labels.
  gpuNodeLabels:
    - nvidia.com/gpu.present
    - nvidia.com/gpu.product
    - feature.node.kubernetes.io/pci-10de.present
    - feature.node.kubernetes.io/pci-0302_10de.present
    - cloud.google.com/gke-accelerator
    - k8s.amazonaws.com/accelerator
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 10m, memory: 80Mi}
    limits: {memory: 256Mi}

controller:
  enabled: false
  replicas: 2
  interval: 1m
  rate: 1000
  provider: dra
  providerParams: {}
  engineParams: {}
  # Other keys of the config file, such as repairClique.
  config: {}
  # A Secret whose keys become environment variables, such as LAMBDA_API_KEY.
  envFromSecret: ""
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 50m, memory: 200Mi}
    limits: {memory: 512Mi}

# Have the controller keep Slinky's topology current.
slinky:
  enabled: false
  namespace: slurm
  configMap: slurm-topology

fabricScan:
  enabled: false
  interval: 10m
  # A device plugin's resource that grants /dev/infiniband, such as rdma/hca. Without one the pod is privileged.
  rdmaResource: ""
  nodeSelector:
    feature.node.kubernetes.io/pci-15b3.present: "true"
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 1Gi}

# `topolabel serve`, with a volume for its database and history.
server:
  enabled: false
  # A Secret with the key `token`. Without one, set noAuth.
  tokenSecret: ""
  noAuth: false
  # Its config file.
  config:
    provider: dra
  # Lets its k8s engine write node labels.
  mayLabel: false
  storage: 5Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

# A PodMonitor and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
