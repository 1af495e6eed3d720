FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 sidelong \
    && install -d -o sidelong -g sidelong /state /repo \
    && git config --system safe.directory /repo
COPY --from=build /out/bin/sidelong /usr/local/bin/

USER 10001
ENV SIDELONG_STATE_DIR=/state
VOLUME /state
# Mount a repository here for `review`. `pr` and `serve` fetch what they need.
WORKDIR /repo
# For `serve --listen 0.0.0.0:8470`.
EXPOSE 8470
ENTRYPOINT ["tini", "--", "sidelong"]
CMD ["--help"]
