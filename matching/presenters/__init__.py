"""Template contexts, URLs and labels that both views and template tags use."""
