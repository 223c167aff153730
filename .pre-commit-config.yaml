# The same checks as CI's, with the tools that `make lint` installs.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        types_or: [python, jupyter, toml]
        pass_filenames: false
