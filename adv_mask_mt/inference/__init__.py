"""Translating with a trained model, and exporting one. Only the fairseq engine imports torch."""
