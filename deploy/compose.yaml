# Two replicas on PostgreSQL, behind nginx with TLS. docs/deployment.md says what goes in .env and tls/.
name: oacp

x-replica: &replica
  build: ..
  restart: unless-stopped
  # Sends and turns get 20 s to finish.
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    OACP_CONFIG: /etc/oacp/oacp.toml
    # The image has no certificate, and this network does not leave the machine.
    OACP_DB_PATH: postgres://oacp:${POSTGRES_PASSWORD:?set it in .env}@postgres/oacp?sslmode=disable
    OACP_SECRET_KEY: ${OACP_SECRET_KEY:?set it in .env}
    OACP_PANEL_TOKEN: ${OACP_PANEL_TOKEN:?set it in .env}
    OACP_PUBLIC_URL: ${OACP_PUBLIC_URL:?set it in .env}
    OACP_TRUSTED_PROXY: 172.29.0.2
    OACP_LOG_FORMAT: json
  volumes:
    # The folder and not the file, since a mounted file misses an editor's changes.
    - ./config:/etc/oacp:ro
    # Shared, so that a command agent finds its A2A_STATE_DIR on either replica.
    - state:/state
  depends_on:
    postgres: { condition: service_healthy }

services:
  oacp-1: *replica
  oacp-2:
    <<: *replica
    # Docker fills a new volume on first use, which two containers must not do at once.
    depends_on:
      oacp-1: { condition: service_started }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: oacp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, oacp]
      interval: 2s
      retries: 30

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports: ["443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro
    networks:
      default: { ipv4_address: 172.29.0.2 }
    depends_on:
      # nginx looks the replicas up once, so it restarts with them.
      oacp-1: { condition: service_healthy, restart: true }
      oacp-2: { condition: service_healthy, restart: true }

networks:
  default:
    ipam:
      config:
        - { subnet: 172.29.0.0/24, ip_range: 172.29.0.128/25, gateway: 172.29.0.1 }

volumes:
  database:
  state:
