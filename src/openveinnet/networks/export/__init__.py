"""Trained layers rewritten for ONNX Runtime: the same functions of one image, in the operators it runs best.

They exist to be traced by the export. Whatever does not depend on the image is worked out beforehand, and
sizes are turned into plain numbers so that they become constants.
"""
