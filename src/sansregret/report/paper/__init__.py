"""The reproduction of the paper, as sentences, tables, figures and files."""
