FROM python:3.13-slim AS build
ARG TARGETARCH=amd64
ARG HELM_VERSION=4.2.0
ARG HELM_URL=https://get.helm.sh/helm-v${HELM_VERSION}-linux-${TARGETARCH}.tar.gz
WORKDIR /build
ADD ${HELM_URL} ${HELM_URL}.sha256sum ./
RUN sha256sum --check helm-*.sha256sum && tar --extract --strip-components=1 --file helm-*.tar.gz
COPY pyproject.toml README.md ./source/
COPY updatebot ./source/updatebot
RUN python -m venv /opt/updatebot && /opt/updatebot/bin/pip install --no-cache-dir ./source

FROM python:3.13-slim
# ssh-keygen signs commits; tini reaps the helpers of a git that was stopped.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home updatebot \
    && install --directory --owner updatebot /var/lib/updatebot /var/cache/updatebot
COPY --from=build /build/helm /usr/local/bin/helm
COPY --from=build /opt/updatebot /opt/updatebot
ENV PATH=/opt/updatebot/bin:$PATH \
    UPDATEBOT_STATE_DIR=/var/lib/updatebot \
    UPDATEBOT_CACHE_DIR=/var/cache/updatebot
USER 10001
WORKDIR /home/updatebot
EXPOSE 8080
ENTRYPOINT ["tini", "--", "updatebot"]
CMD ["serve", "--config", "/etc/updatebot/updatebot.yaml", "--listen", "0.0.0.0:8080", "--run-now"]
