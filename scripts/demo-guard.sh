#!/bin/sh
# With no model: record a rule in a scratch repository, break it on a branch, and check the branch.
set -eu
. "$(dirname "$0")/scratch-shop.sh"

say() { printf '\n# %s\n' "$1"; }
run() { printf '$ %s\n' "$1" && eval "$1"; }

say "A team decides something, and records why."
run 'kon record "Only prices.py calls the price service" -m "Timeouts and retries must live in one place."'

say "A rule holds the decision against any new code."
cat >.git/rules.yaml <<'YAML'
rules:
  - for: R1
    forbid: {any: [{pattern: urlopen($$$)}, {pattern: $M.urlopen($$$)}]}
    language: python
    in: [src/]
    except: [src/prices.py]
    example: urlopen(url)
YAML
sed 's/^/  /' .git/rules.yaml
run 'kon verify 0001 --rules .git/rules.yaml'

say "Months later, a branch adds a file. No old line changes."
git switch --quiet --create refunds
cat >src/refunds.py <<'PYTHON'
from urllib.request import urlopen

def refund(sku):
    return urlopen(f"http://localhost:8080/prices/{sku}").read()
PYTHON
sed 's/^/  /' src/refunds.py
git add . && git commit --quiet -m "Add refunds"

say "Its check fails, and says why."
if run 'kon check --base main'; then
    echo "The check should have failed." >&2
    exit 1
fi
printf '\nThat repository is in %s\n\n' "$scratch"
