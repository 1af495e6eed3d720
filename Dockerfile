# `fetched` takes this version's released binary and checks it. `--build-arg BINARY=built` compiles it.
ARG BINARY=fetched

FROM buildpack-deps:bookworm-curl AS fetched
ARG SIDELONG_RELEASES
ARG SIDELONG_SHA256
WORKDIR /source
COPY . .
RUN sh scripts/install /out || { echo "To compile it here, pass --build-arg BINARY=built." >&2 && exit 1; }

FROM rust:1-bookworm AS built
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

FROM ${BINARY} AS binary

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 sidelong \
    && install -d -o sidelong -g sidelong /state /repo \
    && git config --system safe.directory /repo
COPY --from=binary /out/bin/sidelong /usr/local/bin/

USER 10001
ENV SIDELONG_STATE_DIR=/state
VOLUME /state
# Mount a repository here for `review`. `pr` and `serve` fetch what they need.
WORKDIR /repo
# For `serve --listen 0.0.0.0:8470`.
EXPOSE 8470
ENTRYPOINT ["tini", "--", "sidelong"]
CMD ["--help"]
