apiVersion: v1
kind: Namespace
metadata:
  name: pmdapapi
  labels:
    # The stricter standards allow neither host paths nor these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
# pmproxy connects to any host that a request names. The pods need no connection of their own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: no-egress
spec:
  podSelector: {}
  policyTypes: [Egress]
