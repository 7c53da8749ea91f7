"""torch DataLoaders over nodes, data sets and raw files."""
