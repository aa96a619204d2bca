memory: 256Mi
