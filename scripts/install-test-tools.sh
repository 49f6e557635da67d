#!/bin/sh
# The programs that the tests use besides Python. A test whose program is missing is skipped, and
# in CI it fails.
set -eu
mkdir -p .tools/bin

if command -v npm >/dev/null; then
    npm install --prefix .tools --silent --no-package-lock --no-audit --no-fund \
        axe-core markdownlint-cli2 prettier
else
    echo "npm is not installed: the tests that need prettier, markdownlint or axe-core are skipped."
fi

if ! command -v actionlint >/dev/null && [ ! -x .tools/bin/actionlint ]; then
    if command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$PWD/.tools/conda" --channel conda-forge actionlint
        ln -sf ../conda/bin/actionlint .tools/bin/actionlint
    elif command -v go >/dev/null; then
        GOBIN="$PWD/.tools/bin" go install github.com/rhysd/actionlint/cmd/actionlint@latest
    else
        echo "actionlint is not installed: the test of the workflow is skipped."
    fi
fi

# System packages are installed only for root, as in a container; nobody is asked for a password.
if ! command -v chromium-headless-shell >/dev/null; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium-headless-shell >/dev/null ||
            command -v chromium >/dev/null
    elif ! command -v chromium >/dev/null; then
        echo "chromium is not installed: the tests of the site are skipped."
    fi
fi
