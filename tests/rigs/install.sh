#!/bin/bash
# Installs the real programs that the tests run. Needs root on Debian. Does nothing that is already done.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
rigs=${TOPOLABEL_RIGS:-$HOME/.cache/topolabel-rigs}
jobs=$rigs/slurm-forky-jobs
packages=(ibsim-utils infiniband-diags iproute2 opensm openssh-client openssl prometheus chromium systemd curl jq)

mkdir -p "$rigs"
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1 || [ ! -e "$rigs/slurm-forky/PACKAGES" ] || [ ! -e "$jobs/READY" ] ||
  [ ! -x "$rigs/lldpd/usr/sbin/lldpd" ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
# In the background, since it is the largest and needs nothing from the others.
{ [ -e "$jobs/READY" ] || "$here/slurm_sandbox/fetch-jobs.sh" forky "$jobs"; } &
fetching=$!
for suite in trixie forky; do
  [ -e "$rigs/slurm-$suite/PACKAGES" ] || "$here/slurm_sandbox/fetch.sh" "$suite" "$rigs/slurm-$suite"
  grep '^slurmctld_' "$rigs/slurm-$suite/PACKAGES"
done
if [ ! -x "$rigs/lldpd/usr/sbin/lldpd" ]; then  # only unpacked, since installing it would start it on this machine's ports
  mkdir -p "$rigs/lldpd/debs/partial"
  apt-get install -y -qq --reinstall --download-only --no-install-recommends -o APT::Sandbox::User=root \
    -o Dir::Cache::archives="$rigs/lldpd/debs" lldpd >/dev/null
  for deb in "$rigs"/lldpd/debs/*.deb; do dpkg-deb -x "$deb" "$rigs/lldpd"; done
fi
if [ ! -x "$rigs/kubernetes/bin/helm" ]; then
  command -v micromamba >/dev/null || { echo "the Kubernetes rig needs micromamba on the PATH" >&2; exit 1; }
  micromamba create -y -q -p "$rigs/kubernetes" -c conda-forge \
    kubernetes-server=1.34.3 kubernetes-client=1.34 etcd kubernetes-helm
fi
wait "$fetching"
