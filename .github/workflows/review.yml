name: Review configs

on:
  pull_request:
    paths: ["conf/**"]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # A pull request is checked out as its merge, whose first parent is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install drillbook
        run: make .venv/.base && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: Check
        run: drillbook check
      - name: Compare
        run: |
          drillbook diff --markdown HEAD^1 HEAD > "$RUNNER_TEMP/diff.md"
          cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"
      # A fork's token cannot write, so its reviewers read the job's summary.
      - name: Comment
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          if [ "$(wc -c < "$RUNNER_TEMP/diff.md")" -gt 60000 ]; then
            echo "The difference is too long for a comment. See the job's summary." > "$RUNNER_TEMP/diff.md"
          fi
          gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/diff.md"
