# Checks the debates that a pull request touches and the decisions that it builds or undoes, and
# sums them up on the job's page.
# The check needs no model and no secret, so it also runs on pull requests from forks.
name: kon

on:
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    env:
      # A branch's name reaches the shell as a variable, never as part of a script.
      BASE: origin/${{ github.base_ref }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Before the checkout, so that no file of the pull request can take part.
      - name: Install kon
        run: |
          python -m pip install '__KON_REQUIREMENT__'

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the merge base, and the commits that citations refer to
          persist-credentials: false

      # Add --require-decided to hold a pull request until its debates are accepted or rejected.
      # Add --require-built to hold one that edits a pinned line, or leaves a commitment unverified.
      - name: Check the records
        if: ${{ !cancelled() }}
        run: kon check --base "$BASE" --format github

      - name: Sum up the debates and the build
        if: ${{ !cancelled() }}
        run: kon summary --base "$BASE" >> "$GITHUB_STEP_SUMMARY"
