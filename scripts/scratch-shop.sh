# Sourced by the demos: commit a small shop to a new repository, $scratch, and go there.
scratch=$(mktemp -d "${TMPDIR:-/tmp}/kon-demo.XXXXXX")
cp -R "$(dirname "$0")/../tests/samples/shop/src" "$scratch"
cd "$scratch"
git init --quiet --initial-branch main
git config user.name "kon demo"
git config user.email demo@example.com
git config commit.gpgSign false
git add .
git commit --quiet -m "Add the shop"
