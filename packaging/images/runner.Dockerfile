# docker build -t relay-runner -f packaging/images/runner.Dockerfile \
#     --build-context dist=target/dist packaging/images
#
# A base for your own image, which adds an agent CLI and your project's tools.
FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --shell /bin/bash relay-runner
COPY --from=dist relay /usr/bin/
COPY --from=dist THIRD-PARTY-NOTICES /usr/share/doc/relay/
COPY runner-entrypoint /usr/bin/
USER 10001:10001
ENV HOME=/home/relay-runner
WORKDIR /home/relay-runner
# tini reaps orphans, and passes SIGTERM to the runner alone.
ENTRYPOINT ["tini", "--", "runner-entrypoint"]
