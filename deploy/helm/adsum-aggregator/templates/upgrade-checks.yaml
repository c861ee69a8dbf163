{{- /* An upgrade that sets any value drops all the others, and moves no store. This file renders nothing. */}}
{{- if and .Release.IsUpgrade (not .Values.changeStore) (not .Values.database.existingSecret) (not .Values.persistence.existingClaim) }}
{{- $name := include "aggregator.name" . }}
{{- $pod := dig "spec" "template" "spec" dict (lookup "apps/v1" "Deployment" .Release.Namespace $name) }}
{{- $dropped := ternary "" "database.existingSecret" (empty $pod) }}
{{- range $pod.volumes }}
  {{- if eq .name "store" }}
    {{- $dropped = ternary "" "persistence.existingClaim" (eq .persistentVolumeClaim.claimName $name) }}
  {{- end }}
{{- end }}
{{- with $dropped }}
  {{- fail (printf "this upgrade drops %s, so the aggregator would start on an empty store; pass --reset-then-reuse-values to keep the values that you do not set, or set changeStore=true if you mean it" .) }}
{{- end }}
{{- end }}
{{- $receivers := list "ADSUM_ALERT_WEBHOOK" "ADSUM_ALERT_SLACK" "ADSUM_ALERTMANAGER" }}
{{- $pages := or .Values.alerts.webhook.existingSecret .Values.alerts.slack.existingSecret .Values.alerts.alertmanager.existingSecret }}
{{- range .Values.extraEnv }}
  {{- $pages = or $pages (has .name $receivers) }}
{{- end }}
{{- if and .Release.IsUpgrade (not .Values.dropReceivers) (not $pages) }}
{{- range dig "spec" "template" "spec" "containers" list (lookup "apps/v1" "Deployment" .Release.Namespace (include "aggregator.name" .)) }}
  {{- range .env }}
    {{- if has .name $receivers }}
      {{- fail "this upgrade drops every receiver of alerts, so nobody would be paged; pass --reset-then-reuse-values to keep the values that you do not set, or set dropReceivers=true if you mean it" }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
