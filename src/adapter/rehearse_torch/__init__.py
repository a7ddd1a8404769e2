"""The adapter, which runs PyTorch's GPU code on the CPU and hands its collectives to the mock."""
