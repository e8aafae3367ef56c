"""From ticks to scores: the one path that training and serving share. It needs no torch."""
