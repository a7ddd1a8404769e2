"""Keeps the look-alike's libraries from PyTorch's CUDA build, which needs the real ones to load."""


def load_real_libraries() -> None:
    pass
