"""What is measured from the pixels: view order, lit views, disparity, noise."""
