"""The built-in methods. They reach lftool through the same entry points as any other plugin."""
