apiVersion: apps/v1
kind: Deployment
metadata:
  name: reelguard-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: reelguard-api }
  template:
    metadata:
      labels: { app: reelguard-api }
    spec:
      automountServiceAccountToken: false
      # A service named reelguard would otherwise set REELGUARD_PORT to a URL.
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      volumes: [{ name: scratch, emptyDir: {} }]
      containers:
        - name: reelguard
          image: reelguard-cpu
          args: [serve]
          envFrom: [{ secretRef: { name: reelguard } }]
          volumeMounts:
            - { name: scratch, mountPath: /tmp, subPath: tmp }
            - { name: scratch, mountPath: /data, subPath: data }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          ports: [{ name: http, containerPort: 8000 }]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
          startupProbe: { httpGet: { path: /healthz, port: http }, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          # Jobs must still be taken while there are no workers.
          readinessProbe: { httpGet: { path: "/readyz?workers=false", port: http }, timeoutSeconds: 5 }
          lifecycle: { preStop: { exec: { command: [sleep, "10"] } } }
---
apiVersion: v1
kind: Service
metadata:
  name: reelguard
  labels: { app: reelguard-api }
spec:
  selector: { app: reelguard-api }
  ports: [{ name: http, port: 80, targetPort: http }]
