{{- /* The text of --kinds-file, or nothing if no kind has a rule. */}}
{{- define "collector.kindsFile" }}
{{- $entries := list }}
{{- range .Values.kinds }}
  {{- if .rule }}{{ $entries = append $entries (merge (dict "kind" .kind) .rule) }}{{ end }}
{{- end }}
{{- with $entries }}{{ toYaml (dict "kinds" .) }}{{ "\n" }}{{ end }}
{{- end }}
