"""The runtimes that execute networks: OpenVINO on a CPU, and torch."""
