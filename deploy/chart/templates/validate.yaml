{{/* Refuses values that would install and then not work. Helm renders files in reverse order, so this one is first. */}}

{{- range $key, $default := .Files.Get "files/newer-defaults.yaml" | fromYaml }}
{{- if not (hasKey $.Values $key) }}{{ $_ := set $.Values $key dict }}{{ end }}
{{- range $name, $value := $default }}
{{- if not (hasKey (get $.Values $key) $name) }}{{ $_ := set (get $.Values $key) $name $value }}{{ end }}
{{- end }}
{{- end }}

{{- if and .Values.server.enabled (not .Values.server.tokenSecret) (not .Values.server.noAuth) }}
{{- fail "server needs tokenSecret, or noAuth" }}
{{- end }}
{{- /* A server that is there only for verdicts or burn-ins needs neither: without them it listens on loopback, and has no Service. */}}
{{- if or .Values.verdicts.enabled .Values.burnIn.enabled }}{{ $_ := set .Values.server "enabled" true }}{{ end }}
{{- if ((.Values.server.config).verdicts).enabled }}
{{- fail "set verdicts.enabled in place of server.config.verdicts.enabled, so that the server gets its permissions" }}
{{- end }}

{{- $controller := .Values.controller.enabled }}
{{- $server := .Values.server.enabled }}
{{- $agentsLabel := and .Values.agent.enabled (not .Values.agent.reportOnly) }}

{{- if and .Values.agent.enabled .Values.agent.reportOnly (not $controller) }}
{{- fail "agent.reportOnly needs controller.enabled, or nothing would write the labels" }}
{{- end }}
{{- if and (ne (toString .Values.acceleratorSource) "auto") (or (not $controller) $agentsLabel) }}
{{- fail "acceleratorSource needs controller.enabled and agent.reportOnly: an agent alone knows only its clique" }}
{{- end }}
{{- $serverReadsScan := and $server (has "infiniband-k8s" (include "topolabel.providers" (list . "server") | fromJsonArray)) }}
{{- if and .Values.fabricScan.enabled (not $controller) (not $serverReadsScan) }}
{{- fail "fabricScan.enabled needs controller.enabled, which writes the switch labels, or a server with the provider infiniband-k8s" }}
{{- end }}
{{- $serverReadsLldp := and $server (has "lldp-k8s" (include "topolabel.providers" (list . "server") | fromJsonArray)) }}
{{- if and .Values.lldp.enabled (not (and .Values.agent.enabled (or $controller $serverReadsLldp))) }}
{{- fail "lldp.enabled needs agent.enabled, which reads the neighbours, and controller.enabled or a server with the provider lldp-k8s" }}
{{- end }}
{{- if and .Values.slinky.enabled (not $controller) (not $server) }}
{{- fail "slinky.enabled needs controller.enabled or server.enabled" }}
{{- end }}
{{- range list "kueue" "kai" "volcano" "nfd" }}
{{- if and (index $.Values .).enabled (not $controller) }}
{{- fail (printf "%s.enabled needs controller.enabled, which keeps its objects current" .) }}
{{- end }}
{{- end }}
{{- if and .Values.quarantine.enabled (not $controller) }}
{{- fail "quarantine.enabled needs controller.enabled, which sets and removes the taint" }}
{{- end }}
{{- if hasKey (.Values.controller.config | default dict) "quarantine" }}
{{- fail "set quarantine.enabled in place of controller.config.quarantine, so that the controller is allowed its taint" }}
{{- end }}
{{- if and .Values.webhook.secret (not $controller) (not $server) }}
{{- fail "webhook.secret needs controller.enabled or server.enabled, which send the messages" }}
{{- end }}

{{- if .Values.burnIn.enabled }}
{{- if not .Values.burnIn.kubernetes.namespace }}
{{- fail "burnIn.enabled needs burnIn.kubernetes.namespace, a namespace that exists and is only for the tests" }}
{{- end }}
{{- if not (.Values.burnIn.workload).image }}
{{- fail "burnIn.enabled needs burnIn.workload.image, an image with nccl-tests, sshd and Open MPI" }}
{{- end }}
{{- if not .Values.server.persistence.enabled }}
{{- fail "burnIn.enabled needs server.persistence.enabled, as it keeps its results on the server's volume" }}
{{- end }}
{{- if eq (toString .Values.burnIn.kubernetes.namespace) .Release.Namespace }}
{{- fail "burnIn.kubernetes.namespace must not be the release's: whoever may create a Job there can run it with a token that changes nodes" }}
{{- end }}
{{- if and .Values.quarantine.enabled (not .Values.verdicts.enabled) }}
{{- fail "burnIn.enabled with quarantine.enabled needs verdicts.enabled, with which the server tells the controller of failed nodes. verdicts.kernelLog may be false" }}
{{- end }}
{{- if and .Values.monitoring.enabled (not .Values.server.tokenSecret) (not .Values.server.noAuth) }}
{{- fail "burnIn.enabled with monitoring.enabled needs server.tokenSecret or server.noAuth, or Prometheus could not reach the server, which has the burn-ins' metrics" }}
{{- end }}
{{- range list "burnIn" "db" "engine" }}
{{- if hasKey ($.Values.burnIn.config | default dict) . }}
{{- fail (printf "burnIn.config is for the sources, and takes no %s. The burn-in's own settings are values under burnIn" .) }}
{{- end }}
{{- end }}
{{- if not (or (.Values.burnIn.config).provider (.Values.burnIn.config).from) }}
{{- fail "burnIn.config needs a provider, or files in `from`" }}
{{- end }}
{{- end }}

{{- $known := .Files.Get "files/providers.yaml" | fromYaml }}
{{- $runs := concat $known.runs (.Values.image.extraProviders | default list) }}
{{- $extras := .Values.image.extras | default list }}
{{- range $known.needsExtra }}
{{- if or (has . $extras) (has "all" $extras) }}{{ $runs = append $runs . }}{{ end }}
{{- end }}
{{- $allEngines := list "k8s" "slurm" "slinky" "nfd" "graph" "kueue" "kai" "volcano" }}
{{- range $component := list "controller" "server" "burn-in" }}
{{- $part := list $ $component }}
{{- if (include "topolabel.values" $part | fromYaml).enabled }}

{{- range include "topolabel.providers" $part | fromJsonArray }}
{{- if not (has . $runs) }}
{{- if has . $known.needsExtra }}
{{- fail (printf "the %s cannot run the provider %q: it needs an extra. Build the image with `make image EXTRAS=%s`, and list that in image.extras" $component . .) }}
{{- end }}
{{- $why := get $known.cannotRun . | default (printf "the image has no such provider. Choose from %s" (concat $runs $known.needsExtra | uniq | join ", ")) }}
{{- fail (printf "the %s cannot run the provider %q: %s. If your own image can run it, list it in image.extraProviders" $component . $why) }}
{{- end }}
{{- end }}

{{- $engines := include "topolabel.engines" $part | fromJsonArray }}
{{- range $engines }}
{{- if not (has . $allEngines) }}
{{- fail (printf "%s.config.engine names the unknown engine %q; choose from %s" $component . (join ", " $allEngines)) }}
{{- end }}
{{- end }}

{{- if and $agentsLabel (or (eq $component "controller") (has "k8s" $engines)) }}
{{- $config := include "topolabel.config" $part | fromYaml }}
{{- $advice := "needs agent.reportOnly, or no agent: an agent that labels its node would write its clique as the accelerator all the same" }}
{{- range list "acceleratorLabel" "acceleratorDomainSourceLabel" }}
{{- if get ($config.engineParams | default dict) . }}
{{- fail (printf "the %s's engineParams.%s %s" $component . $advice) }}
{{- end }}
{{- end }}
{{- range $key, $value := $config.providerParams }}
{{- $source := toString $value }}
{{- if kindIs "map" $value }}{{ $source = toString $value.source }}{{ end }}
{{- if and (regexMatch "(^|[.])accelerator$" $key) (has $source (list "none" "kubernetes-label")) }}
{{- fail (printf "the %s's providerParams.%s with the source %s %s" $component $key $source $advice) }}
{{- end }}
{{- end }}
{{- end }}

{{- end }}
{{- end }}
