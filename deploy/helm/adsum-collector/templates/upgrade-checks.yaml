{{- /* An upgrade that sets any value drops all the others, and here a dropped list means the whole cluster. This file renders nothing. */}}
{{- if and .Release.IsUpgrade (not .Values.widenAccess) }}
{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (include "collector.name" .) }}
{{- $advice := "pass --reset-then-reuse-values to keep the values that you do not set, or set widenAccess=true if you mean it" }}
{{- $isConfined := not (empty .Values.namespaces) }}
{{- range .Values.extraEnv }}
  {{- $isConfined = or $isConfined (eq .name "ADSUM_NAMESPACE") }}
{{- end }}
{{- range dig "spec" "template" "spec" "containers" list $running }}
  {{- range .env }}
    {{- if and (eq .name "ADSUM_NAMESPACE") (not $isConfined) }}
      {{- fail (printf "this upgrade drops namespaces, so the collector would read the whole cluster; %s" $advice) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $hasSessions := and .Values.rbac.create (or .Values.allowLogs .Values.allowExec) }}
{{- if and $hasSessions (not .Values.sessionNamespaces) (dig "metadata" "annotations" "adsum/session-namespaces" "" $running) }}
  {{- fail (printf "this upgrade drops sessionNamespaces, so logs or exec would reach every watched namespace; %s" $advice) }}
{{- end }}
{{- $hasOperators := and .Values.rbac.create (dig "operators" true .Values.rbac) }}
{{- if and $hasOperators (eq (dig "metadata" "annotations" "adsum/operators" "" $running) "false") }}
  {{- fail (printf "this upgrade drops rbac.operators=false, so the collector would read operators' custom resources; %s" $advice) }}
{{- end }}
{{- end }}
