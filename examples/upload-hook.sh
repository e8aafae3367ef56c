#!/bin/sh
# A blocking upload hook: it returns once Reelguard has decided.
#
#   REELGUARD_SERVER=http://127.0.0.1:8000 REELGUARD_KEY=... upload-hook.sh FILE [EXTERNAL_ID]
#
# Exit status: 0 publish, 1 block, 2 hold. Whatever goes wrong is a hold, never a publish.
# It needs curl 7.87 or later, and jq. REELGUARD_POLICY and WAIT_SECONDS (600) are optional.
set -u
file=${1:-}
deadline=$(($(date +%s) + ${WAIT_SECONDS:-600}))

hold() {
  echo "hold: $1" >&2
  exit 2
}
[ -f "$file" ] || hold "there is no file '$file'"
[ -n "${REELGUARD_SERVER:-}" ] && [ -n "${REELGUARD_KEY:-}" ] || hold "set REELGUARD_SERVER and REELGUARD_KEY"
answer=$(mktemp) || hold "no temporary file"
trap 'rm -f "$answer"' EXIT

call() {
  # The key goes in on standard input, where other users' ps can't see it.
  printf 'Authorization: Bearer %s\n' "$REELGUARD_KEY" |
    curl --silent --show-error --fail-with-body --globoff --retry 5 --retry-connrefused \
      --header @- --header "Prefer: wait=20" --output "$answer" "$@" ||
    hold "$(jq -r .detail "$answer" 2>/dev/null)"
}
field() { jq -r "$1" "$answer"; }

# With one idempotency key for all of curl's tries, the upload makes one job. Given a path that is
# only "-" or ".", curl would read standard input instead.
case $file in /*) ;; *) file=./$file ;; esac
call --request POST --upload-file "$file" \
  --header "Idempotency-Key: $(od -An -N16 -tx1 /dev/urandom | tr -d ' ')" \
  --url-query "policy=${REELGUARD_POLICY:-default}" --url-query "external_id=${2:-}" \
  "$REELGUARD_SERVER/v1/jobs"
id=$(field .id)

while [ "$(field .finished_at)" = null ]; do
  [ "$(date +%s)" -lt "$deadline" ] || hold "job $id has not ended yet"
  call "$REELGUARD_SERVER/v1/jobs/$id"
done

case $(field .outcome) in
  publish) echo "publish: job $id" ;;
  block) echo "block: job $id" >&2; exit 1 ;;
  *) hold "job $id: $(field '.error.message // "a person must review it"')" ;;
esac
