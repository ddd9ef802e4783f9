"""The one runner of methods: device, precision, tiles, memory, progress, cancelling."""
