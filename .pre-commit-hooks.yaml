- id: policyengine
  name: policyengine
  description: Check the Kubernetes manifests in a commit.
  entry: policyengine check --skip-non-manifests
  language: python
  # Manifests, and what else charts and overlays are made from.
  files: &sources '(?i)\.(ya?ml|json|tpl|env|properties)$|(^|/)Kustomization$'
  # It spreads its own work over the cores, and one run gives one summary.
  require_serial: true

- id: policyengine-fix
  name: policyengine --fix
  description: Check the Kubernetes manifests in a commit, and write the mutations to them.
  entry: policyengine check --skip-non-manifests --fix
  language: python
  files: *sources
  require_serial: true

- id: policyengine-deletions
  name: policyengine deletions
  description: Check what the files that a commit deletes or moves leave broken.
  entry: policyengine check --skip-non-manifests --deletions
  language: python
  # pre-commit passes no deleted file, and would skip a commit that only deletes.
  pass_filenames: false
  always_run: true

- id: policyengine-test
  name: policyengine test
  description: Run the tests of all rule files when one of them changes.
  entry: policyengine test
  # A rule's tests may be in a file that did not change.
  args: [.]
  pass_filenames: false
  language: python
  files: \.policy$

- id: policyengine-fmt
  name: policyengine fmt
  description: Format the rule files in a commit.
  entry: policyengine fmt
  language: python
  files: \.policy$
  require_serial: true
