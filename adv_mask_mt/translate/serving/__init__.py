"""`adv-mask-mt serve`: a translator behind LibreTranslate's HTTP API. It needs the extra `serve`."""
