{{- if and .Values.agent.enabled .Values.agent.admissionPolicy }}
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
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:topolabel-agent'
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: topolabel-agent
spec:
  policyName: topolabel-agent
  validationActions: [Deny]
{{- end }}
