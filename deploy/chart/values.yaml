image:
  # No image is published. `make image IMAGE=...` builds one.
  name: localhost/topolabel:0.2.0
  pullPolicy: IfNotPresent
  pullSecrets: []
  # What `make image EXTRAS=...` was given: gcp, oci, nebius, nmx-c or all. The provider of each name needs it.
  extras: []
  # Providers that the chart would refuse, but your own image can run, such as slurm.
  extraProviders: []

# Objects are named topolabel-agent, topolabel-controller and so on, whatever the release is called. Either of these
# replaces `topolabel`, and a second release in one cluster needs one. With both, fullnameOverride names the objects
# and nameOverride is their app.kubernetes.io/name.
nameOverride: ""
fullnameOverride: ""
# Labels for every object and pod.
commonLabels: {}

# Render the Namespace too, for `helm template`.
createNamespace: false
logFormat: text

# As --hold, --gpu-clique and --label-profile.
labels:
  hold: 10m
  gpuClique: auto
  profile: default

# auto, or an ordered list of clique, ultraserver and capacity-block. Needs the controller and agent.reportOnly.
acceleratorSource: auto

# A DaemonSet that reads each node's GPUs.
agent:
  enabled: true
  # Publish the reading, and leave every label to the controller.
  reportOnly: false
  interval: 30s
  timeout: 20s
  # The NVIDIA runtime mounts nvidia-smi into the pod. Use "" where it is the default runtime.
  runtimeClassName: nvidia
  # Holds its token to the NVLink labels of its own node.
  admissionPolicy: true
  # The agent runs on nodes that have any one of these labels, and that also meet affinity and nodeSelector.
  gpuNodeLabels:
    - nvidia.com/gpu.present
    - nvidia.com/gpu.product
    - feature.node.kubernetes.io/pci-10de.present
    - feature.node.kubernetes.io/pci-0302_10de.present
    - cloud.google.com/gke-accelerator
    - k8s.amazonaws.com/accelerator
  # Every component has the values from here down, and they mean what they do in a pod.
  affinity: {}
  nodeSelector: {}
  tolerations:
    - operator: Exists
  priorityClassName: ""
  # A list of EnvVar, or a map of names to values. One of the chart's own variables can be replaced by name.
  env:
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 10m, memory: 80Mi}
    limits: {memory: 256Mi}

# Writes the labels that no single node can know, and keeps the outputs below current.
controller:
  enabled: false
  replicas: 2
  interval: 1m
  rate: 1000
  # Turns the guards off. Set it to let a withheld change through, and then unset it.
  force: false
  # One name or a list. fabricScan.enabled adds infiniband-k8s, and lldp.enabled adds lldp-k8s.
  provider: dra
  providerParams: {}
  engineParams: {}
  # Other keys of the config file, such as repairClique. An engine named here gets its permissions too.
  config: {}
  # A Secret whose keys become environment variables, such as LAMBDA_API_KEY.
  envFromSecret: ""
  # Keeps the condition NVLinkHealthy on each node, for other remediation tools.
  nodeCondition: true
  # Holds its token to the topology labels and annotations, that condition and the quarantine's taint.
  admissionPolicy: true
  # A drain takes one replica at a time.
  podDisruptionBudget:
    enabled: true
  # Replicas prefer different nodes, unless this has a podAntiAffinity of its own.
  affinity: {}
  # A constraint with no labelSelector counts the component's own pods.
  topologySpreadConstraints: []
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  env:
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 50m, memory: 200Mi}
    limits: {memory: 512Mi}

# Give each Job, JobSet and Kueue Workload that fails a verdict, as an Event. This runs the server, and lets it read pods' logs.
verdicts:
  enabled: false
  # The agents forward their nodes' kernel lines. To read /dev/kmsg they then run privileged, as root.
  kernelLog: true
  # With none, all are watched.
  namespaces: []
  # From a failure to its verdict, for late kernel lines.
  wait: 30s
  # A selector is more label matchers, such as cluster="a". An empty value is the default.
  loki:
    url: ""
    tenant: ""
    # The nodes' system logs. The label that names the host is host_name by default.
    nodeLogs:
      selector: ""
      hostLabel: ""
    # The logs of pods that have gone. The labels are namespace and pod by default.
    workloadLogs:
      selector: ""
      namespaceLabel: ""
      podLabel: ""
  prometheus:
    url: ""
    tenant: ""
    selector: ""
    hostLabel: ""

# Have the controller taint broken and blamed nodes with topolabel.io/quarantine:NoSchedule, and return repaired ones.
quarantine:
  enabled: false
  # The most nodes that it holds at once. Default: 18, or 5% if that is more.
  maxNodes:
  # How long a node must read ok before it returns.
  settle: 10m

# A CronJob that tests the idle nodes that are due, and keeps the results in the server's database. This runs the server.
burnIn:
  enabled: false
  schedule: 0 2 * * *
  timeZone: ""
  suspend: false
  # A node is due when its last pass is older than this.
  olderThan: 4w
  # The keys of a workload file. It needs an image; the command is nccl-tests' all-reduce unless you give another.
  workload:
    image: ""
  # As the command's options. An empty value is the default.
  thresholds: {}
  tolerance:
  timeout:
  queueTimeout:
  parallel:
  wholePartitions: false
  # The tests' Jobs and pods.
  kubernetes:
    # It must exist, and be only for the tests.
    namespace: ""
    labels: {}
    annotations: {}
    # More for each pod's spec and for its container, such as tolerations and RDMA resources.
    pod: {}
    container: {}
  # Its sources, as in server.config.
  config:
    provider: dra
  # The rest is for the CronJob's own pod, which runs on the server's node, and has its tolerations too.
  envFromSecret: ""
  affinity: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  env:
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# Have the controller and the server tell of hardware verdicts, quarantines and withheld changes.
webhook:
  # A Secret with the key `url`.
  secret: ""
  # json or slack.
  format: json

# Have the controller keep Slinky's topology current, and let the server run its slinky engine.
slinky:
  enabled: false
  namespace: slurm
  configMap: slurm-topology

# Have the controller keep these schedulers' objects current. controller.engineParams.name names them.
kueue:
  enabled: false
kai:
  enabled: false
volcano:
  enabled: false

# Have the controller publish NodeFeatures and NodeFeatureGroups, in Node Feature Discovery's namespace.
nfd:
  enabled: false
  namespace: node-feature-discovery

# The agents read their nodes' LLDP neighbours, and the controller makes leaf groups of them. The agents then run as root.
lldp:
  enabled: false
  # Of the lldpd on each node. In a directory of its own, it can be read again after lldpd restarts.
  socket: /run/lldpd.socket

# One pod that runs ibnetdiscover and publishes the result in a ConfigMap.
fabricScan:
  enabled: false
  interval: 10m
  # A device plugin's resource that grants /dev/infiniband, such as rdma/hca. Without one the pod is privileged.
  rdmaResource: ""
  affinity: {}
  topologySpreadConstraints: []
  # Helm merges maps, so set this key to null to be rid of it.
  nodeSelector:
    feature.node.kubernetes.io/pci-15b3.present: "true"
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
  priorityClassName: ""
  env:
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 1Gi}

# `topolabel serve`, with a volume for its database and history.
server:
  enabled: false
  # A Secret with the key `token`. Without one, set noAuth.
  tokenSecret: ""
  noAuth: false
  # How often it reads its sources and records a change in its history.
  interval: 1m
  # Its config file. An engine named here gets its permissions too.
  config:
    provider: dra
  # Lets a request for the k8s engine write node labels.
  mayLabel: false
  # Lets `topolabel attribute --workload`, run in its pod, read jobs and pods in every namespace.
  readWorkloads: true
  # And their logs, which can hold anything.
  readPodLogs: false
  # Holds its token as the controller's is held, if it may change nodes at all.
  admissionPolicy: true
  # A Secret whose keys become environment variables, such as LAMBDA_API_KEY.
  envFromSecret: ""
  service:
    type: ClusterIP
    port: 49021
    annotations: {}
  # A PersistentVolumeClaim of `storage`. Without it, the database and the history go when the pod does.
  persistence:
    enabled: true
  storage: 5Gi
  storageClassName: ""
  affinity: {}
  topologySpreadConstraints: []
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  env:
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

# A NetworkPolicy for each component, which closes all but its one port.
networkPolicy:
  enabled: false
  # Who may reach the metrics ports, and who the server, as NetworkPolicy peers. An empty list lets nobody in.
  metricsFrom:
    - namespaceSelector: {}
  serverFrom:
    - podSelector: {}
  # Egress rules for every pod. With none, egress is open. They must allow the API server, and DNS for a cloud's API.
  egress: []

# A PodMonitor and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
