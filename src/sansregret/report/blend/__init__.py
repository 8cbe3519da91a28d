"""A blend's sentences, tables, figures and page."""
