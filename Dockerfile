# Two targets: cpu, the default, and cuda. torch's wheels bring the CUDA libraries with them, so
# both start from the same image, and the host supplies only the driver.
FROM python:3.12-slim AS base
ENV PYTHONUNBUFFERED=1 REELGUARD_HOST=0.0.0.0 REELGUARD_DATA_DIR=/data REELGUARD_CACHE_DIR=/data/cache
RUN useradd --uid 10001 --home-dir /data --create-home reelguard
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["reelguard"]

FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
RUN --mount=target=/source pip install --no-cache-dir '/source[models]'
USER 10001
CMD ["worker", "--device", "cuda"]

FROM base AS cpu
RUN --mount=target=/source pip install --no-cache-dir '/source[words]'
USER 10001
CMD ["serve"]
