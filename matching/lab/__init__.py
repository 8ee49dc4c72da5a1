"""Training, evaluation, benchmarks and synthetic radiographs. The served app never imports this."""
