#!/bin/sh
# Run a real design debate in a scratch repository, then show its history and its record.
set -eu

model=${1:-}
if [ -z "$model" ]; then
    # Claude if it is ready, and otherwise the best embedded model that the free memory holds.
    model=$(kon doctor --offline --json | python -c '
import json, psutil, sys
ready = {each["provider"] for each in json.load(sys.stdin)["credentials"] if each["ready"]}
if "anthropic" in ready:
    print("anthropic")
elif psutil.virtual_memory().available > 12e9:
    print("local:HuggingFaceTB/SmolLM3-3B")
else:
    print("local")')
fi

echo "Two seats on $model will explore a small shop, plan a cache, challenge the plan and answer."
echo "Each turn is committed to a scratch repository, and the record is printed at the end."
case $model in
local | local:*)
    cat <<'TEXT'

The model runs on your processor, and is downloaded the first time, which is up to 6 GB.
Expect about a quarter of an hour on two cores. `make demo MODEL=local:360M` is smaller and quicker.
It is a weak model: expect shallow or wrong arguments. The demo shows how a debate is run and kept.
For arguments worth reading, set ANTHROPIC_API_KEY or give another MODEL.
TEXT
    ;;
*) echo "The calls go to that model, and are billed as usual." ;;
esac
echo

. "$(dirname "$0")/scratch-shop.sh"

kon design "Cache price lookups, so that checkout asks the price service less often" \
    --model "$model" --id price-cache --yolo </dev/null
echo
git --no-pager log --oneline --reverse
echo
kon show price-cache
echo
kon check --require-decided
echo "The repository is in $scratch"
