"""The layers of OpenVeinNet. Each `forward` is the plain equation; `cpu` and `export` hold faster forms."""
