FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin oacp && cp target/release/oacp /oacp

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home oacp \
    && install -d -o oacp -g oacp -m 700 /data /state
COPY --from=build /oacp /usr/local/bin/oacp
USER 10001
# The database is in /data. The key to its secrets is kept apart, in /state.
WORKDIR /data
ENV XDG_STATE_HOME=/state
VOLUME ["/data", "/state"]
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:8000/readyz"]
# tini reaps what command agents leave behind.
ENTRYPOINT ["tini", "--", "oacp"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
