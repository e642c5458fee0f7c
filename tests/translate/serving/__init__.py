import pytest

for name in ("fastapi", "libretranslatepy", "selenium"):
    pytest.importorskip(name, reason="needs the extra `dev`")
