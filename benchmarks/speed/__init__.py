"""Times Tilewright, the streaming floor and the peers on one GPU: `python -m benchmarks.speed`."""
