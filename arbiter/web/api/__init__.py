"""The routes that programs use. Each module declares its own, and `app.py` gathers them."""
