site_name: lftool
site_description: Super-resolve and denoise 4-D light fields
strict: true
theme: readthedocs
exclude_docs: |
  *.py
  __pycache__/
hooks:
  - docs/hooks.py
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            members_order: source
            docstring_options: { warn_missing_types: false }
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - First steps: index.md
  - Using it:
      - running.md
      - formats.md
      - captures.md
      - napari.md
      - measuring.md
      - training.md
      - scale.md
  - Methods:
      - methods/index.md
      - methods/planes.md
      - methods/reslf.md
      - methods/apa.md
      - methods/baselines.md
  - How it works:
      - noise.md
      - geometry.md
      - speed.md
      - plugins.md
      - architecture.md
  - Reference:
      - reference/cli.md
      - reference/api.md
