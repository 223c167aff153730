site_name: cugraph_renumber
site_description: Fast sampling and exact renumbering of GNN minibatches, on the CPU and the GPU
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]
            docstring_options:
              warn_missing_types: false
nav:
  - index.md
  - Renumber:
      - inputs.md
      - typed.md
      - checking.md
  - Load for PyG:
      - loaders.md
      - sampling.md
      - recommender.md
      - processes.md
  - Train from samples:
      - training.md
      - sql.md
  - Large jobs:
      - dask.md
      - cli.md
  - The GPU:
      - gpu.md
      - cugraph.md
  - Reference:
      - reference.md
      - rule.md
      - format.md
      - performance.md
