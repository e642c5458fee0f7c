"""`--arch pretrained`: a translator of transformers, as a fairseq model."""
