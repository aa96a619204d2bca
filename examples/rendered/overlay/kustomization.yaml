resources: [../base]
patches:
- target: {kind: Deployment, name: web}
  patch: |
    - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 1Gi}
