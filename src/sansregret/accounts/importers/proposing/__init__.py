"""Proposals for a layout or an action that is not known. They never count unasked."""
