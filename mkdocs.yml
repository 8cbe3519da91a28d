site_name: sansregret
site_description: On-line portfolio selection and prediction with expert advice
site_dir: build/site
strict: true
hooks: [scripts/site_hooks.py]
watch: [src, README.md]

# scripts/site_hooks.py adds the pages at the root, and writes those in reference/.
nav:
  - Start: index.md
  - Tutorials: [first-audit.md, first-study.md, first-blend.md]
  - Guides for investors: [app.md, brokers.md, downloads.md, accounts.md, audit.md]
  - Guides for researchers:
      [data.md, strategies.md, research.md, weights.md, limits.md, sweeps.md, live.md, figures.md, migrating.md]
  - Guides for forecasters: [experts.md, games.md]
  - Reference:
      - glossary.md
      - commands.md
      - formats.md
      - catalogue.md
      - speed.md
      - reference/functions-and-results.md
      - reference/strategy-classes.md
      - reference/experts-and-forecasts.md
      - reference/plots.md
  - Methods and theory: [model.md, habits.md, blending.md, theorems.md, paper.md]
  - The project: [CHANGELOG.md, architecture.md, CONTRIBUTING.md]

theme:
  name: readthedocs
  highlightjs: false # which it would fetch from elsewhere

extra_css: [site.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # It cannot see a named tuple's arguments. tests/test_docstrings.py checks them all.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
