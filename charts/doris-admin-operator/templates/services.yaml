{{- $ports := dict "metrics" .Values.metrics.port }}
{{- if and .Values.webhook.enabled (not .Values.webhook.url) }}{{ $_ := set $ports "webhook" 443 }}{{ end }}
{{- range $name, $port := $ports }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "operator.name" $ }}-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "operator.labels" $ | nindent 4 }}
spec:
  selector: {{- include "operator.selector" $ | nindent 4 }}
  ports:
    - name: {{ $name }}
      port: {{ $port }}
      targetPort: {{ $name }}
{{- end }}
