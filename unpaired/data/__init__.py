"""Image files, folders of them, downloads, and training batches."""
