{{/*
RBAC cannot narrow a patch to one node or to some keys; an admission policy does.
Takes (list $ COMPONENT LIMITS). LIMITS has `labels` and `annotations`, each with the `keys` and the `pattern` that
may change, any `except` for them, and the `words` for them in a refusal; `who`, for the same; `ownNodeOnly`; and the
one `taint` and the one `condition` that it may set and remove, if any. A write to nodes/status can change labels too.
Keys reach CEL as JSON, so that no value is ever read as code.
*/}}
{{- define "topolabel.policy" -}}
{{- $limits := index . 2 }}
{{- $user := printf "system:serviceaccount:%s:%s" (first .).Release.Namespace (include "topolabel.name" .) -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "topolabel.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: {{ index . 1 }}
      expression: {{ printf "request.userInfo.username == %s" (toJson $user) | toYaml }}
  variables:
    {{- range $field := list "labels" "annotations" }}
    {{- $new := print "variables." $field }}
    {{- $old := print "variables.old" (title $field) }}
    - {name: {{ $field }}, expression: "object.metadata.?{{ $field }}.orValue({})"}
    - {name: old{{ title $field }}, expression: "oldObject.metadata.?{{ $field }}.orValue({})"}
    - name: changed{{ title $field }}
      expression: >-
        {{ $new }}.filter(k, !(k in {{ $old }}) || {{ $old }}[k] != {{ $new }}[k]) +
        {{ $old }}.filter(k, !(k in {{ $new }}))
    {{- end }}
    {{- range $name, $object := dict "others" "object" "oldOthers" "oldObject" }}
    {{- with $limits.taint }}
    - name: {{ $name }}Taints
      expression: {{ $object }}.spec.?taints.orValue([]).filter(t, t.key != {{ toJson . }} || t.effect != "NoSchedule")
    {{- end }}
    {{- with $limits.condition }}
    - name: {{ $name }}Conditions
      expression: {{ $object }}.status.?conditions.orValue([]).filter(c, c.type != {{ toJson . }})
    {{- end }}
    {{- end }}
  validations:
    {{- if $limits.ownNodeOnly }}
    - message: {{ $limits.who }} may change only the node that it runs on
      expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('') == object.metadata.name
    {{- end }}
    {{- range $field := list "labels" "annotations" }}
    {{- $allowed := get $limits $field }}
    - message: {{ $limits.who }} may change {{ $allowed.words }}
      expression: >-
        variables.changed{{ title $field }}.all(k,
        {{- with $allowed.pattern }} k.matches({{ toJson . }}) ||{{ end }} k in {{ toJson ($allowed.keys | default list) }})
        {{- with $allowed.except }} &&
        !variables.changed{{ title $field }}.exists(k, k in {{ toJson . }})
        {{- end }}
    {{- end }}
    - message: >-
        {{ $limits.who }} may change only labels and annotations
        {{- with $limits.taint }}, and the taint {{ . }}:NoSchedule{{ end }}
        {{- with $limits.condition }}, and the condition {{ . }}{{ end }}
      expression: >-
        {{- include "topolabel.unchanged" (list "spec" "taints" $limits.taint) | nindent 8 }} &&
        {{- include "topolabel.unchanged" (list "status" "conditions" $limits.condition) | nindent 8 }} &&
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
        object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "topolabel.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "topolabel.name" . }}
  validationActions: [Deny]
{{- end }}

{{/*
CEL for a part of a node being as it was, but for our own entry in one of its lists. A patch may reorder that list.
Takes (list PART LIST OURS).
*/}}
{{- define "topolabel.unchanged" -}}
{{- $new := printf "dyn(object.%s)" (first .) }}
{{- $old := printf "dyn(oldObject.%s)" (first .) }}
{{- $list := index . 1 }}
{{- if last . -}}
{{ $new }}.all(k, k == "{{ $list }}" || (k in {{ $old }} && {{ $old }}[k] == {{ $new }}[k])) &&
{{ $old }}.all(k, k == "{{ $list }}" || k in {{ $new }}) &&
variables.others{{ title $list }}.size() == variables.oldOthers{{ title $list }}.size() &&
variables.oldOthers{{ title $list }}.all(entry, entry in variables.others{{ title $list }})
{{- else -}}
object.{{ first . }} == oldObject.{{ first . }}
{{- end }}
{{- end }}

{{- define "topolabel.agentLimits" -}}
who: an agent
ownNodeOnly: true
labels:
  words: only the NVLink labels
  keys:
    - network.topology.nvidia.com/accelerator
    - topolabel.io/accelerator-scope
    - topolabel.io/clique
    - topolabel.io/nvl-domain
    - topolabel.io/nvlink-state
    - nvidia.com/gpu.clique
    - accelerator.topograph.run/domain
annotations:
  words: only topolabel.io annotations, and not those of the quarantine
  pattern: ^topolabel[.]io/
  except: [topolabel.io/quarantine, topolabel.io/blamed]
  {{- if include "topolabel.forwards" . }}
  keys: [kernel.topolabel.io/lines]
  {{- end }}
{{- end }}

{{/* For the controller and the server. Takes (list $ COMPONENT). */}}
{{- define "topolabel.writerLimits" -}}
{{- $params := (include "topolabel.config" . | fromYaml).engineParams | default dict }}
{{- $fabric := include "topolabel.items" $params.fabricLabels | fromJsonArray }}
{{- $accelerator := include "topolabel.items" $params.acceleratorLabel | fromJsonArray -}}
who: the {{ index . 1 }}
{{- if eq (index . 1) "controller" }}
{{- if (first .).Values.quarantine.enabled }}
taint: topolabel.io/quarantine
{{- end }}
{{- if (first .).Values.controller.nodeCondition }}
condition: NVLinkHealthy
{{- end }}
{{- end }}
{{- if or (eq (index . 1) "controller") (has "k8s" (include "topolabel.engines" . | fromJsonArray)) }}
labels:
  words: only the topology labels, and those that engineParams names in the chart's values
  pattern: ^(topolabel[.]io/|accelerator[.]topograph[.]run/|fabric[.]topograph[.]run/tier-[0-9]+$)
  keys:
    - network.topology.nvidia.com/accelerator
    - network.topology.nvidia.com/leaf
    - network.topology.nvidia.com/spine
    - network.topology.nvidia.com/core
    - nvidia.com/gpu.clique
    {{- range concat $fabric $accelerator }}
    - {{ toJson . }}
    {{- end }}
annotations:
  words: only topolabel.io annotations and Slinky's
  pattern: ^topolabel[.]io/
  keys: [topology.slinky.slurm.net/spec]
{{- else }}
labels:
  words: no label without server.mayLabel
annotations:
  {{- $keys := list }}
  {{- if has "slinky" (include "topolabel.engines" . | fromJsonArray) }}{{ $keys = append $keys "topology.slinky.slurm.net/spec" }}{{ end }}
  {{- if (first .).Values.verdicts.enabled }}{{ $keys = append $keys "topolabel.io/blamed" }}{{ end }}
  words: only the annotation {{ join " or " $keys }}
  keys: {{ toJson $keys }}
{{- end }}
{{- end }}
