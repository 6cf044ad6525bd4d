"""Terminal progress, the summary and TensorBoard. They take plain values and draw them."""
