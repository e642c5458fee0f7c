"""From parallel text to a fairseq data-bin, and the named corpora. Imports neither torch nor fairseq."""
