"""An audit's sentences, tables, figures and page."""
