site_name: pliant
site_description: Regression when nobody knows the formula
strict: true
use_directory_urls: false  # so that the pages also open from a folder
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [src, README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would load from another host; Pygments colours the code instead
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Examples:
      - examples/experiment.md
      - examples/meter.md
      - examples/claims.md
      - examples/spreadsheet.md
  - Using pliant:
      - command-line.md
      - files.md
      - estimators.md
      - report.md
      - new-rows.md
      - losses.md
      - optimize.md
      - exports.md
      - dask.md
  - The models:
      - auto.md
      - mars.md
      - formulas.md
      - local.md
      - mesh.md
      - smooth.md
  - API reference:
      - Overview: reference/index.md
      - AutoRegressor: reference/auto.md
      - MARSRegressor: reference/mars.md
      - CDMARSRegressor: reference/cd-mars.md
      - MARSClassifier: reference/classifier.md
      - FuzzyLocalRegressor: reference/local.md
      - MeshKernelRegressor: reference/mesh.md
      - SmoothRegressor: reference/smooth.md
      - reference/functions.md
      - reference/results.md
      - pliant.metrics: reference/metrics.md
      - pliant.plots: reference/plots.md
  - About:
      - limits.md
      - model-files.md
      - benchmarks.md
      - changelog.md
      - development.md
