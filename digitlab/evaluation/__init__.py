"""What a trained network gets right and wrong, image by image."""
