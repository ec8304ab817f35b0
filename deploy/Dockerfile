# From the project's root: docker build --file deploy/Dockerfile --tag driftline .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM debian:bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --uid 10001 driftline \
  && install --directory --owner driftline --mode 0700 /data
COPY --from=build /built/bin/driftline /usr/local/bin/
USER 10001
WORKDIR /data
VOLUME /data
ENV DRIFTLINE_LISTEN=0.0.0.0:7878
EXPOSE 7878
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7878/healthz"]
ENTRYPOINT ["driftline"]
CMD ["serve"]
