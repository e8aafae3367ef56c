"""Reading a video once: packets, a plan, pictures, and an account of what was seen."""
