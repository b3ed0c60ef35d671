"""The routes that programs use. Each module declares its own."""
