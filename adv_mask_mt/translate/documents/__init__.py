"""Translating documents, so that only their text changes. `document.open_document` is the way in."""
