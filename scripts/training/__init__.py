"""The parts of scripts/train.py: pictures, networks and the optimiser."""
