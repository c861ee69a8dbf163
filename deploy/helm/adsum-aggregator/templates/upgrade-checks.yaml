{{- /* An upgrade that sets any value drops all the others, and nothing moves a store. This file renders nothing. */}}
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
