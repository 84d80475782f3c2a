# These use the drillbook on PATH, so commit with its environment active.
repos:
  - repo: local
    hooks:
      - id: drillbook-check
        name: drillbook check
        entry: drillbook check
        language: system
        files: ^conf/
        pass_filenames: false
        verbose: true
      - id: drillbook-diff
        name: drillbook diff
        # Before the first commit there is nothing to compare with.
        entry: sh -c '! git rev-parse --quiet --verify HEAD > /dev/null || drillbook diff HEAD conf'
        language: system
        files: ^conf/
        pass_filenames: false
        verbose: true
