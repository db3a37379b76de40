"""From a picture file to an image like those that a network was trained on."""
