"""Choosing tokens to hide, and learning to choose them. Plain torch: nothing here knows fairseq or a task.

Every draw comes from torch's generator, the only one that fairseq reseeds at each update, and no function reads a
value back from the device.
"""
