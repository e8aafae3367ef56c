apiVersion: batch/v1
kind: Job
metadata:
  name: reelguard-migrate
spec:
  # Gone by the next upgrade, which then runs it again.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app: reelguard-migrate }
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      # A service named reelguard would otherwise set REELGUARD_PORT to a URL.
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      volumes: [{ name: scratch, emptyDir: {} }]
      containers:
        - name: reelguard
          image: reelguard-cpu
          args: [migrate]
          envFrom: [{ secretRef: { name: reelguard } }]
          volumeMounts:
            - { name: scratch, mountPath: /tmp, subPath: tmp }
            - { name: scratch, mountPath: /data, subPath: data }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
