# One image with both programs, and the kustomize and helm that they call.
FROM rust:1.95-trixie AS capx
WORKDIR /src
COPY . .
# The image that `kubectl capx install` names.
ARG CAPX_IMAGE=capx:v0.1.0
# Built together, the plugin would get the sidecar's OpenSSL.
RUN cargo build --release --locked --package kubectl-capx && cargo build --release --locked --package capx-sidecar

FROM golang:1.26-trixie AS tools
ENV CGO_ENABLED=0
RUN go install sigs.k8s.io/kustomize/kustomize/v5@v5.8.1 && go install helm.sh/helm/v4/cmd/helm@v4.2.0

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git libssl3t64 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --home-dir /tmp capx
COPY --from=tools /go/bin/kustomize /go/bin/helm /usr/local/bin/
COPY --from=capx /src/target/release/kubectl-capx /src/target/release/capx-sidecar /usr/local/bin/
USER 65532:65532
ENV HOME=/tmp
EXPOSE 8081
ENTRYPOINT ["capx-sidecar"]
