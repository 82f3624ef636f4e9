"""`bevops check`: runs every operator on a device, and compares its results with the CPU's."""
