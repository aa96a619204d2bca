# The request is above the limit in the template.
memory: 1Gi
