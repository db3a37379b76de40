"""Reading pages: PP-OCR finds and reads text, and a model names digits. Start at `reader.py`."""
