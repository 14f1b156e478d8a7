{{- if and .Values.webhook.enabled (eq .Values.webhook.certificate "certManager") }}
{{- $name := include "operator.name" . }}
{{- if not .Values.webhook.issuerRef }}
{{- /* A long-lived CA signs the serving certificate, so a renewal does not change what the API server trusts. */}}
{{- range $issuer, $spec := dict "bootstrap" (dict "selfSigned" dict) "ca" (dict "ca" (dict "secretName" (print $name "-ca"))) }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-{{ $issuer }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "operator.labels" $ | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-bootstrap}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  secretName: {{ include "operator.webhookSecret" . }}
  {{- $host := include "operator.webhookHost" . }}
  {{ ternary "ipAddresses" "dnsNames" (regexMatch "^[0-9.]+$|:" $host) }}: [{{ quote $host }}]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{- .Values.webhook.issuerRef | default (dict "kind" "Issuer" "name" (print $name "-ca")) | toYaml | nindent 4 }}
{{- end }}
