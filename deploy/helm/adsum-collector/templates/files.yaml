{{- with .Values.token }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "collector.metadata" $ | nindent 2 }}
data:
  token: {{ trim . | b64enc | quote }}
{{- end }}
{{- $kindsFile := include "collector.kindsFile" . }}
{{- if or .Values.ca.pem $kindsFile }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "collector.metadata" $ | nindent 2 }}
data:
  {{- with .Values.ca.pem }}
  ca.crt: {{ quote . }}
  {{- end }}
  {{- with $kindsFile }}
  kinds.yaml: {{ quote . }}
  {{- end }}
{{- end }}
