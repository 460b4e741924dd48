"""Networks, the training loop and export. Only this folder and ``fleet`` import torch."""
