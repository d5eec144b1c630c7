# docker build -t relay -f packaging/images/daemon.Dockerfile \
#     --build-context dist=target/dist packaging/images

# An empty image has no command with which to make a folder.
FROM debian:12-slim AS folders
RUN install -d -m 700 /folders/data

FROM scratch
COPY --from=folders --chown=65532:65532 /folders/ /
COPY --from=dist relay THIRD-PARTY-NOTICES /
USER 65532:65532
# There is no /tmp, so SQLite's temporary files go with the data. RELAY_URL is for the health check.
ENV RELAY_DATA=/data \
    RELAY_LISTEN=0.0.0.0:7878 \
    RELAY_URL=http://127.0.0.1:7878 \
    SQLITE_TMPDIR=/data
VOLUME /data
EXPOSE 7878
# Needs RELAY_API_KEY.
HEALTHCHECK --interval=1m CMD ["/relay", "doctor"]
ENTRYPOINT ["/relay"]
CMD ["serve"]
