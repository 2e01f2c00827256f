# docker compose up -d                     Venn on 127.0.0.1:6379, or on VENN_PORT
# docker compose --profile metrics up -d   and Prometheus metrics on 127.0.0.1:9121
services:
  venn:
    build: .
    image: venn
    command: venn-server --appendonly yes
    ports:
      - "127.0.0.1:${VENN_PORT:-6379}:6379"
    volumes:
      - data:/data
    healthcheck:
      # redis-cli ends with status 0 even on -LOADING, unless it is given -e.
      test: ["CMD", "redis-cli", "-e", "ping"]
      interval: 5s
      timeout: 3s
      start_period: 1m
    # Time for the last snapshot.
    stop_grace_period: 1m
    restart: unless-stopped

  exporter:
    profiles: [metrics]
    image: oliver006/redis_exporter
    environment:
      REDIS_ADDR: redis://venn:6379
    ports:
      - "127.0.0.1:9121:9121"
    depends_on:
      venn:
        condition: service_healthy
    restart: unless-stopped

volumes:
  data:
