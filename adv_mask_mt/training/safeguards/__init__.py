"""Changes to fairseq's training loop, so that no run is lost and no mistake passes in silence."""
