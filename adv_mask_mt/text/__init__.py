"""Reading lines and tables, tokenisers and subwords. Imports neither torch nor fairseq."""
