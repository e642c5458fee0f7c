"""Reading, cleaning, tokenising and binarising parallel text. Imports neither torch nor fairseq."""
