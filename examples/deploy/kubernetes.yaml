# graupel beside an application, in one pod. It needs Kubernetes 1.29 or later, for sidecar containers: they start
# before the application and stop after it. The Dockerfile beside this file builds the image.
# Run "graupel init" on the store once, before the first rollout. A pod that did so itself would hide a wrong URL.
# The Secret "graupel" must have two keys: "store" for the store's URL, and "token" for the token that callers present.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 3
  selector:
    matchLabels: { app: orders }
  template:
    metadata:
      labels: { app: orders }
    spec:
      initContainers:
        - name: graupel
          image: registry.example/graupel
          restartPolicy: Always
          # The kubelet's probes and Prometheus come from outside the pod, so it binds past loopback, with a token.
          command: ["graupel", "serve", "--host", "0.0.0.0", "--port", "7669", "--resp-port", "7670"]
          env:
            - name: GRAUPEL_STORE
              valueFrom: { secretKeyRef: { name: graupel, key: store } }
            - name: GRAUPEL_TOKEN
              valueFrom: { secretKeyRef: { name: graupel, key: token } }
          startupProbe:
            httpGet: { path: /readyz, port: 7669 }
            periodSeconds: 1
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /readyz, port: 7669 }
            periodSeconds: 5
          # Not /readyz: a restart mends neither a clock nor a store, and gives up the grant that outlives an outage.
          livenessProbe:
            httpGet: { path: /healthz, port: 7669 }
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 256Mi }
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
      containers:
        - name: orders
          image: registry.example/orders
          env:
            - name: SIDECAR_URL
              value: http://127.0.0.1:7669
            - name: GRAUPEL_TOKEN
              valueFrom: { secretKeyRef: { name: graupel, key: token } }
