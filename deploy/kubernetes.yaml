# A scheduler and four workers. docs/clusters.md says more.
# Build and push deploy/Dockerfile, put its name in both `image` lines, then:
#   kubectl create secret generic dla-store-s3 --from-env-file=s3.env
#   kubectl apply -f deploy/kubernetes.yaml
#   kubectl exec deploy/dla-store-scheduler -- dla-store ingest s3://bucket/my.zarr ...
# s3.env holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, if need be, AWS_ENDPOINT_URL.
apiVersion: apps/v1
kind: Deployment
metadata: {name: dla-store-scheduler}
spec:
  replicas: 1
  strategy: {type: Recreate}  # during a rolling update, two schedulers would split the workers
  selector:
    matchLabels: {app: dla-store, role: scheduler}
  template:
    metadata:
      labels: {app: dla-store, role: scheduler}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: scheduler
          image: dla-store
          command: [dask, scheduler, --host, $(POD_IP), --port, "8786", --dashboard-address, "127.0.0.1:8787"]
          envFrom:
            - secretRef: {name: dla-store-s3}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # For commands run in this pod. On some networks a pod cannot reach its own Service.
            - {name: DASK_SCHEDULER_ADDRESS, value: "tcp://$(POD_IP):8786"}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dla-store-worker}
spec:
  replicas: 4
  selector:
    matchLabels: {app: dla-store, role: worker}
  template:
    metadata:
      labels: {app: dla-store, role: worker}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: dla-store
          command: [dask, worker, "tcp://dla-store-scheduler:8786", --host, $(POD_IP), --nthreads, "2",
            --memory-limit, 3GB, --dashboard-address, "127.0.0.1:0"]
          envFrom:
            - secretRef: {name: dla-store-s3}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata: {name: dla-store-scheduler}
spec:
  type: ClusterIP
  selector: {app: dla-store, role: scheduler}
  ports:
    - {name: scheduler, port: 8786}
---
# Whoever reaches a Dask scheduler can run code on it, so only these pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dla-store}
spec:
  podSelector:
    matchLabels: {app: dla-store}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: dla-store}
