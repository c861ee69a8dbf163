{{- /* What it holds, such as every collector's enrolment, must outlast the release. */}}
{{- define "aggregator.keptClaim" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- toYaml .metadata | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ quote .volume.size }}}}
  {{- with .volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}

{{- if not (or .Values.database.existingSecret .Values.persistence.existingClaim) }}
{{- include "aggregator.keptClaim" (dict "metadata" (include "aggregator.metadata" . | fromYaml) "volume" .Values.persistence) }}
{{- end }}
