"""The networks, in torch: for training, export and GPUs."""
