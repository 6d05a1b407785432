"""Plain eager float32 PyTorch, the product's peer and oracle. They share only a file reader."""
