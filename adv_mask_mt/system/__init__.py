"""Files, locks, versioned formats, processes and hardware. Nothing here knows about translation."""
