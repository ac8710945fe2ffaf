# Any Debian or Ubuntu image with Python 3.11 or later, for amd64 or arm64.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# Separated by commas: gcp, oci, nebius, nmx-c or all.
ARG EXTRAS=
COPY pyproject.toml constraints.txt README.md /src/
COPY topolabel /src/topolabel
# pip only warns of an extra that does not exist.
RUN for extra in $(echo "${EXTRAS}" | tr , ' '); do \
      grep -q "^${extra} = \[" /src/pyproject.toml || { echo "no such extra: ${extra}" >&2; exit 1; }; done
RUN python3 -m venv /opt/topolabel && \
    /opt/topolabel/bin/pip install --no-cache-dir -c /src/constraints.txt "/src${EXTRAS:+[${EXTRAS}]}"

FROM ${BASE}
# ibnetdiscover is for the fabric scan, and lldpctl for the agent. nvidia-smi comes from the node, through the NVIDIA runtime.
RUN apt-get update && apt-get install -y --no-install-recommends infiniband-diags lldpd && rm -rf /var/lib/apt/lists/*
# Debian's lldpcli becomes the image's own _lldpd user, to whom the node's socket is closed.
RUN chmod 00755 /usr/sbin/lldpcli
# Libraries look for ~/.kube and ~/.aws, and fail for a user that has no home at all.
RUN groupadd --gid 65532 topolabel && useradd --uid 65532 --gid 65532 --create-home --shell /usr/sbin/nologin topolabel
COPY --from=build /opt/topolabel /opt/topolabel
ENV PATH=/opt/topolabel/bin:/usr/local/nvidia/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
USER 65532:65532
ENTRYPOINT ["topolabel"]
