"""Runs that other hosts perform. How they get there is a dispatch plugin's business."""
