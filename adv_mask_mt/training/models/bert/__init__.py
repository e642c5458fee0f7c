"""The parts of the BERT-fused Transformer. "BERT" stands for any Hugging Face text encoder."""
