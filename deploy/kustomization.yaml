# The admission webhook. docs/guides/webhook.md says how to install it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- rbac.yaml
- certificate.yaml
- server.yaml
- webhooks.yaml
images:
- name: policyengine
  newName: registry.example.com/policyengine # where you pushed the image
  newTag: "1"
configMapGenerator:
- name: policies
  namespace: policyengine
  files:
  - policies/config.yaml
  - policies/team.policy
  options:
    # With a fixed name, the pods reload a change and keep running. A broken rule is then not used.
    disableNameSuffixHash: true
