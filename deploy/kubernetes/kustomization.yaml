# docs/deploying.md says how to use this. PostgreSQL, Redis and the bucket are yours to bring.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, api.yaml, workers.yaml, gpu-workers.yaml, scaling.yaml]
# Set newName to where you pushed the Dockerfile's two targets.
images:
  - { name: reelguard-cpu, newName: reelguard, newTag: cpu }
  - { name: reelguard-cuda, newName: reelguard, newTag: cuda }
