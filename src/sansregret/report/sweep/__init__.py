"""A sweep's summary, figures and page."""
