"""What every part needs to compute quickly: array types, cores, compiled loops, vectors and ONNX graphs."""
