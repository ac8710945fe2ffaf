#!/bin/bash
# Installs buildah, and makes a Debian base image from this machine's mirror, so that no image registry is needed.
# Needs root on Debian. The base trusts this machine's certificates: it is for tests, never for shipping.
set -euo pipefail
store=${TOPOLABEL_RIGS:-$HOME/.cache/topolabel-rigs}/images
buildah=(buildah --root "$store/root" --runroot "$store/run" --storage-driver vfs)

if ! dpkg -s buildah debootstrap >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends buildah debootstrap >/dev/null
fi
mkdir -p "$store"
if "${buildah[@]}" inspect --type image localhost/topolabel-base >/dev/null 2>&1; then exit; fi

. /etc/os-release
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
  awk -v suite="$VERSION_CODENAME" '$2 == suite && !found {found = $1} END {print found}')
container=$("${buildah[@]}" from scratch)
trap '"${buildah[@]}" rm "$container" >/dev/null' EXIT
root=$("${buildah[@]}" mount "$container")
debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates "$VERSION_CODENAME" "$root" "$mirror" >/dev/null
rm -f "$root"/var/cache/apt/archives/*.deb
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/host-certificates.crt"
printf '[global]\ncert = /etc/ssl/host-certificates.crt\n' >"$root/etc/pip.conf"
"${buildah[@]}" commit -q "$container" localhost/topolabel-base >/dev/null
