      # The Verifier's answers stay in the work tree, where the next two steps read them.
      - name: Review the branch
        env:
          __ENV__
        run: |
          if [ -z "$__KEY__" ]; then
            echo "::notice::No model reviewed this branch, since the secret __KEY__ is not available."
            exit 0
          fi
          before=$(kon check --base "$BASE" --format github) || true
          # A pull request does not brief its own reviewer, so the prompts and config are the base's.
          patch=$(mktemp)
          git diff --binary HEAD "$BASE" -- .kon/templates .kon/config.yaml > "$patch"
          [ ! -s "$patch" ] || git apply "$patch"
          code=0
          kon verify --base "$BASE" --model __SEAT__ --max-cost 5 --no-commit || code=$?
          # Nor can its .gitignore or its config hide an answer from the check.
          git ls-files -z --others -- '.kon/verify-*' | xargs -0r git add --force --intent-to-add
          if [ -s "$patch" ] && [ "$code" != 0 ]; then
            kon check --base "$BASE" --format github || code=2
          fi
          [ ! -s "$patch" ] || git apply --reverse "$patch"
          # The answers are never committed, so the proofs that they replace stay on record.
          after=$(kon check --base "$BASE" --format github) || true
          settled() { [[ $before == *",title=$1::"* && $after != *",title=$1::"* ]]; }
          if settled commitment-undone; then
            echo "::warning::This branch changes pinned lines or tests, and the Verifier's answer is not committed, so nothing guards those commitments once it is merged. Run kon verify --base $BASE on the branch, or pin them."
          fi
          if settled rule-broken; then
            grep ',title=rule-broken::' <<< "$before"
            echo "::error::The Verifier would change this rule, but only a committed rule or waiver counts."
            code=2
          fi
          case "$code" in
            0|1) ;; # a gap is for the check to judge
            3) echo "::warning::The Verifier did not finish its review. This step's log says why." ;;
            *) exit "$code" ;;
          esac

