"""Results for people: sentences, tables, figures and pages. No arithmetic happens here."""
