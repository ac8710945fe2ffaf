---
# Source: topolabel/templates/00-namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "topolabel"

---
# Source: topolabel/templates/agent.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: topolabel-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: topolabel
  namespace: "topolabel"
---
# Source: topolabel/templates/agent.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: topolabel
  name: topolabel-agent
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
# Source: topolabel/templates/agent.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: topolabel
  name: topolabel-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topolabel-agent}
subjects:
  - kind: ServiceAccount
    name: topolabel-agent
    namespace: "topolabel"
---
# Source: topolabel/templates/agent.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: topolabel-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: topolabel
  namespace: "topolabel"
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  selector:
    matchLabels:
      app.kubernetes.io/component: agent
      app.kubernetes.io/name: topolabel
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/name: topolabel
    spec:
      serviceAccountName: topolabel-agent
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: nvidia.com/gpu.present
                operator: Exists
              - key: nvidia.com/gpu.present
                operator: NotIn
                values:
                - "false"
            - matchExpressions:
              - key: nvidia.com/gpu.product
                operator: Exists
              - key: nvidia.com/gpu.product
                operator: NotIn
                values:
                - "false"
            - matchExpressions:
              - key: feature.node.kubernetes.io/pci-10de.present
                operator: Exists
              - key: feature.node.kubernetes.io/pci-10de.present
                operator: NotIn
                values:
                - "false"
            - matchExpressions:
              - key: feature.node.kubernetes.io/pci-0302_10de.present
                operator: Exists
              - key: feature.node.kubernetes.io/pci-0302_10de.present
                operator: NotIn
                values:
                - "false"
            - matchExpressions:
              - key: cloud.google.com/gke-accelerator
                operator: Exists
              - key: cloud.google.com/gke-accelerator
                operator: NotIn
                values:
                - "false"
            - matchExpressions:
              - key: k8s.amazonaws.com/accelerator
                operator: Exists
              - key: k8s.amazonaws.com/accelerator
                operator: NotIn
                values:
                - "false"
      runtimeClassName: nvidia
      tolerations:
      - operator: Exists
      terminationGracePeriodSeconds: 5
      containers:
        - name: agent
          args:
            - agent
            - --listen=:49022
            - --interval=30s
            - --timeout=20s
            - "--hold=10m"
            - "--gpu-clique=auto"
            - "--label-profile=default"
            - --log-format=text
          image: "localhost/topolabel:0.2.0"
          imagePullPolicy: IfNotPresent
          env:
          - name: NODE_NAME
            valueFrom:
              fieldRef:
                fieldPath: spec.nodeName
          - name: NVIDIA_VISIBLE_DEVICES
            value: all
          - name: NVIDIA_DRIVER_CAPABILITIES
            value: utility
          - name: POD_NAME
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: POD_UID
            valueFrom:
              fieldRef:
                fieldPath: metadata.uid
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 80Mi
          ports:
            - {name: metrics, containerPort: 49022}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 10
            periodSeconds: 30
            timeoutSeconds: 10
          # A reading counts only while its pod is Ready: so Ready within seconds, and not Ready only after two minutes.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            failureThreshold: 40
            timeoutSeconds: 3
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

---
# Source: topolabel/templates/agent.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: topolabel-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: topolabel
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == "system:serviceaccount:topolabel:topolabel-agent"
  variables:
    - {name: labels, expression: "object.metadata.?labels.orValue({})"}
    - {name: oldLabels, expression: "oldObject.metadata.?labels.orValue({})"}
    - name: changedLabels
      expression: >-
        variables.labels.filter(k, !(k in variables.oldLabels) || variables.oldLabels[k] != variables.labels[k]) +
        variables.oldLabels.filter(k, !(k in variables.labels))
    - {name: annotations, expression: "object.metadata.?annotations.orValue({})"}
    - {name: oldAnnotations, expression: "oldObject.metadata.?annotations.orValue({})"}
    - name: changedAnnotations
      expression: >-
        variables.annotations.filter(k, !(k in variables.oldAnnotations) || variables.oldAnnotations[k] != variables.annotations[k]) +
        variables.oldAnnotations.filter(k, !(k in variables.annotations))
  validations:
    - message: an agent may change only the node that it runs on
      expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('') == object.metadata.name
    - message: an agent may change only the NVLink labels
      expression: >-
        variables.changedLabels.all(k, k in ["network.topology.nvidia.com/accelerator","topolabel.io/accelerator-scope","topolabel.io/clique","topolabel.io/nvl-domain","topolabel.io/nvlink-state","nvidia.com/gpu.clique","accelerator.topograph.run/domain"])
    - message: an agent may change only topolabel.io annotations, and not those of the quarantine
      expression: >-
        variables.changedAnnotations.all(k, k.matches("^topolabel[.]io/") || k in []) &&
        !variables.changedAnnotations.exists(k, k in ["topolabel.io/quarantine","topolabel.io/blamed"])
    - message: >-
        an agent may change only labels and annotations
      expression: >-
        object.spec == oldObject.spec &&
        object.status == oldObject.status &&
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
        object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([])
---
# Source: topolabel/templates/agent.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: topolabel-agent
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: topolabel
spec:
  policyName: topolabel-agent
  validationActions: [Deny]
