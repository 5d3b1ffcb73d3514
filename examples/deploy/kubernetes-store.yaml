# The store k8s://graupel/ids, and the least rights that its clients need.
# A role cannot be limited to some of a namespace's ConfigMaps, so the store has a namespace to itself.
apiVersion: v1
kind: Namespace
metadata:
  name: graupel
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: store-client
  namespace: graupel
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: store-clients
  namespace: graupel
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: store-client
# The service account of each application that makes IDs.
subjects:
  - kind: ServiceAccount
    name: orders
    namespace: shop
