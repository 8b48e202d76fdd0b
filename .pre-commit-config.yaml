# The hooks use the tools that `make test` installs into .venv.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: procmem-validate
        name: procmem validate
        entry: .venv/bin/procmem validate --strict
        language: system
        files: ^graphs/.*\.jsonl?$
      - id: procmem-fmt
        name: procmem fmt
        entry: .venv/bin/procmem fmt
        language: system
        files: ^graphs/([^/]+/)?[^/]+\.json$
