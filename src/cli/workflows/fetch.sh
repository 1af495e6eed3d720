# shellcheck shell=sh
# Arguments: VERSION FOLDER REPOSITORY. Makes FOLDER/bin/sidelong. FOLDER is absolute, and
# REPOSITORY, the web address that has the releases, may be empty.
#
# `sidelong workflow` copies this into each CI file, without these comments, and scripts/install
# runs it. docs/releasing.md describes the variables.
set -eu
unset SIDELONG_API_KEY SIDELONG_FORGE_TOKEN SIDELONG_SIGNING_KEY
fail() { echo "Cannot install sidelong: $*" >&2 && exit 1; }
sha256() { { sha256sum "$1" 2>/dev/null || shasum -a 256 "$1"; } | cut -c1-64; }
work="$(mktemp -d)"
trap 'cd / && rm -rf "$work"' EXIT
cd "$work"

if [ -z "${SIDELONG_RELEASES:-}" ] && [ -n "${SIDELONG_SOURCE:-}" ]; then
  cargo install --locked --root "$2" --git "$SIDELONG_SOURCE" --tag "v$1" sidelong
  exit
fi
releases="${SIDELONG_RELEASES:-${3:+$3/releases/download}}"
advice="Set SIDELONG_RELEASES to the address above v$1/SHA256SUMS, or SIDELONG_SOURCE to a git address to build from."
[ -n "$releases" ] || fail "no published release is known. $advice"

case "$(uname -sm)" in
  "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
  "Linux aarch64") target=aarch64-unknown-linux-gnu ;;
  "Darwin x86_64") target=x86_64-apple-darwin ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  M*_NT-*x86_64) target=x86_64-pc-windows-msvc ;;
  *) fail "there is no binary for $(uname -sm). Set only SIDELONG_SOURCE, to a git address to build from." ;;
esac
name="sidelong-v$1-$target"
case "$target" in *windows*) archive="$name.zip" ;; *) archive="$name.tar.gz" ;; esac
address="$(printf %s "${releases%/}" | sed 's/ /%20/g')"
for file in SHA256SUMS "$archive"; do
  curl -fsSL --retry 3 -o "$file" "$address/v$1/$file" || fail "v$1/$file could not be fetched from ${releases##*@}. $advice"
done

pinned="$(printf %s "${SIDELONG_SHA256:-}" | tr A-F a-f)"
[ "${pinned:-$(sha256 SHA256SUMS)}" = "$(sha256 SHA256SUMS)" ] || fail "SHA256SUMS does not match SIDELONG_SHA256."
grep -qxF "$(sha256 "$archive")  $archive" SHA256SUMS || fail "$archive does not match its checksum."
case "$archive" in
  *.zip) unzip -q "$archive" && binary="$name/sidelong.exe" ;;
  *) tar -xzf "$archive" && binary="$name/sidelong" ;;
esac
mkdir -p "$2/bin"
# It is tried there, since a temporary folder may run nothing, and before it replaces one that works.
new="$2/bin/new-$$-${binary#*/}"
mv "$binary" "$new"
"$new" --version || { rm -f "$new" && fail "the binary does not run here. Set only SIDELONG_SOURCE, to a git address to build from."; }
mv -f "$new" "$2/bin/${binary#*/}"
