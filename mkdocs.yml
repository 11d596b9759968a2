site_name: fastfit
theme: readthedocs
use_directory_urls: false # so that the built pages open without a server
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

nav:
  - Home: index.md
  - Start:
      - tutorial.md
      - coming-from.md
  - Guides:
      - data.md
      - regression.md
      - curves.md
      - ols.md
      - errors.md
      - rolling.md
      - correlation.md
      - projection.md
      - streaming.md
      - montecarlo.md
      - complexity.md
      - benchmarks.md
      - large-data.md
      - cli.md
      - plots.md
      - embedding.md
  - Look-up:
      - reference.md
      - methods.md
      - formats.md
      - accuracy.md
      - performance.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            extensions: [docs/hooks.py:LazyFields]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
