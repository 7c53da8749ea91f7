"""What schemas, extractors, nodes and models share: paths, walking, printing, errors."""
