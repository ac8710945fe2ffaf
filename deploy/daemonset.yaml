---
# Source: topolabel/templates/00-namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: topolabel

---
# Source: topolabel/templates/agent.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: topolabel-agent
  namespace: topolabel
  labels:
    app.kubernetes.io/name: topolabel
    app.kubernetes.io/component: agent
---
# Source: topolabel/templates/agent.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: topolabel-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
# Source: topolabel/templates/agent.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: topolabel-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topolabel-agent}
subjects:
  - kind: ServiceAccount
    name: topolabel-agent
    namespace: topolabel
---
# Source: topolabel/templates/agent.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: topolabel-agent
  namespace: topolabel
  labels:
    app.kubernetes.io/name: topolabel
    app.kubernetes.io/component: agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: topolabel
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: topolabel
        app.kubernetes.io/component: agent
    spec:
      serviceAccountName: topolabel-agent
      enableServiceLinks: false
      runtimeClassName: "nvidia"
      terminationGracePeriodSeconds: 5
      tolerations: [{"operator":"Exists"}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: "nvidia.com/gpu.present", operator: Exists}
                  - {key: "nvidia.com/gpu.present", operator: NotIn, values: ["false"]}
              - matchExpressions:
                  - {key: "nvidia.com/gpu.product", operator: Exists}
                  - {key: "nvidia.com/gpu.product", operator: NotIn, values: ["false"]}
              - matchExpressions:
                  - {key: "feature.node.kubernetes.io/pci-10de.present", operator: Exists}
                  - {key: "feature.node.kubernetes.io/pci-10de.present", operator: NotIn, values: ["false"]}
              - matchExpressions:
                  - {key: "feature.node.kubernetes.io/pci-0302_10de.present", operator: Exists}
                  - {key: "feature.node.kubernetes.io/pci-0302_10de.present", operator: NotIn, values: ["false"]}
              - matchExpressions:
                  - {key: "cloud.google.com/gke-accelerator", operator: Exists}
                  - {key: "cloud.google.com/gke-accelerator", operator: NotIn, values: ["false"]}
              - matchExpressions:
                  - {key: "k8s.amazonaws.com/accelerator", operator: Exists}
                  - {key: "k8s.amazonaws.com/accelerator", operator: NotIn, values: ["false"]}
      containers:
        - name: agent
          image: "localhost/topolabel:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --listen=:49022
            - --interval=30s
            - --timeout=20s
            - "--hold=10m"
            - --gpu-clique=auto
            - --label-profile=default
            - --log-format=text
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            # nvidia-smi and NVML only. No GPU is requested, so none is taken from a workload.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 49022}
          resources: {"limits":{"memory":"256Mi"},"requests":{"cpu":"10m","memory":"80Mi"}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 10
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

---
# Source: topolabel/templates/agent-policy.yaml
# RBAC cannot narrow a patch to one node or to some keys; this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: topolabel-agent
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:topolabel:topolabel-agent'
  variables:
    - name: ours
      expression: >-
        ['network.topology.nvidia.com/accelerator', 'topolabel.io/accelerator-scope', 'topolabel.io/clique',
        'topolabel.io/nvl-domain', 'topolabel.io/nvlink-state', 'nvidia.com/gpu.clique',
        'accelerator.topograph.run/domain']
    - {name: labels, expression: "object.metadata.?labels.orValue({})"}
    - {name: oldLabels, expression: "oldObject.metadata.?labels.orValue({})"}
    - {name: notes, expression: "object.metadata.?annotations.orValue({})"}
    - {name: oldNotes, expression: "oldObject.metadata.?annotations.orValue({})"}
  validations:
    - message: an agent may change only the node that it runs on
      expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('') == object.metadata.name
    - message: an agent may change only the NVLink labels
      expression: >-
        variables.labels.all(k, k in variables.ours ||
        (k in variables.oldLabels && variables.oldLabels[k] == variables.labels[k])) &&
        variables.oldLabels.all(k, k in variables.ours || k in variables.labels)
    - message: an agent may change only topolabel.io annotations
      expression: >-
        variables.notes.all(k, k.startsWith('topolabel.io/') ||
        (k in variables.oldNotes && variables.oldNotes[k] == variables.notes[k])) &&
        variables.oldNotes.all(k, k.startsWith('topolabel.io/') || k in variables.notes)
    - message: an agent may change only labels and annotations
      expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
        object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([])
---
# Source: topolabel/templates/agent-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: topolabel-agent
spec:
  policyName: topolabel-agent
  validationActions: [Deny]
